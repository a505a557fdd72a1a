// pgo-launcher stands in front of the compiler and the linker in the driver's builds.
//
//   pgo-launcher compile --bin=DIR [--list=ir|frontend|sample] [--share=CACHE --toolchain=HASH] [--optional=FLAG]
//                        [--exclusions=FILE] [--build=DIR] [--like-gcc] -- COMMAND...
//   pgo-launcher compile --gcc=BUILD [--profile=DIR] [--exclusions=FILE] -- COMMAND...
//   pgo-launcher link [--lld] [--instrumented] [--keep-symbols] [--keep-build-id] -- COMMAND...
//   pgo-launcher job -- COMMAND...
//   pgo-launcher wrap SETTINGS COMPILER... -- ARGUMENTS...
//
// All but the last first wait for a job slot, and `job` does nothing else. It runs once for each file, so it loads as
// little as it can.
#include <fmt/format.h>

#include <set>

#include "driver/compiler/link_flags.hpp"
#include "driver/launcher/capture.hpp"
#include "driver/launcher/launcher.hpp"
#include "driver/project/compiler_call.hpp"
#include "driver/project/project_model.hpp"
#include "driver/util/command.hpp"

namespace pgo {
namespace {

// A compiler cache may know a profile only by its name, and that of the link never changes.
void name_the_profile_by_its_content(Strings& command) {
  constexpr std::string_view option = "-fprofile-use=";
  // A header may be made much later, when that file is gone.
  if (has(command, "-emit-pch")) return;
  for (auto& word : command) {
    if (word.starts_with(option) && fs::is_symlink(word.substr(option.size())))
      word = fmt::format("{}{}", option, fs::canonical(word.substr(option.size())).string());
  }
}

// What GCC would do depends on the project's own flags.
void follow_gcc(const fs::path& source, Strings& command) {
  // With this flag clang, unlike GCC, would not even inline a template.
  if (source.extension() != ".c" || has(command, "-fno-semantic-interposition"))
    std::erase(command, "-fsemantic-interposition");
  const Strings standards = values_of(command, "-std=");
  const bool is_iso_c = !standards.empty() && !standards.back().starts_with("gnu") && !contains(standards.back(), "++");
  const bool allows_contraction =
      has(command, "-ffast-math") || has(command, "-Ofast") || !values_of(command, "-ffp-contract=").empty();
  if (is_iso_c && !allows_contraction) command.insert(std::ranges::find(command, "-c"), "-ffp-contract=off");
}

int compile(const LauncherOptions& options, const Strings& as_given) {
  JobSlot slot(JobSlots::take_published());
  Strings command = expand_response_files(as_given);
  const fs::path source = word_after(command, "-c");
  const Treatment treatment =
      source.empty() ? Treatment{}
                     : FileExclusions::load(options.value("--exclusions")).treatment_of(fs::absolute(source));
  treatment.apply_to(command);
  if (has(options.words, "--like-gcc")) follow_gcc(source, command);
  use_dwarf_4_for_bolt(command);
  name_the_profile_by_its_content(command);
  const fs::path object = word_after(command, "-o");
  if (object.empty()) replace_process(command);
  // A sub-build compiles in another directory.
  std::error_code missing;
  if (const fs::path build = options.value("--build"); fs::equivalent(build, ".", missing))
    std::ranges::replace(command, source.string(), CompileCommand{source, object, command}.name_for_compiler(build));
  if (!options.value("--gcc").empty()) return compile_with_gcc(options, command, treatment);
  return compile_with_clang(options, command, treatment, slot);
}

// From lines such as "removing unused section a.o:(plugins)". Only a name that C could spell has a __start_ symbol.
std::string script_to_keep(std::string_view removed) {
  std::set<std::string_view> names;
  for (const auto line : split_lines(removed)) {
    const std::string_view name = between(line.substr(std::min(line.rfind(":("), line.size())), ":(", ")");
    if (!name.empty() && name.find_first_of(".$- ") == std::string_view::npos && !name.starts_with("__llvm_prf"))
      names.insert(name);
  }
  std::string script;
  for (const auto name : names) script += fmt::format("OVERWRITE_SECTIONS {{ {0} : {{ KEEP(*({0})) }} }}\n", name);
  return script;
}

// The driver has lld keep the sections that __start_ symbols name, as GNU ld does. Clang's counters are such sections
// too, and they keep every function alive, also a dead one that calls what this configuration lacks. So a link that
// fails is tried again with only the project's own sections kept.
int link_instrumented(const Strings& command) {
  Captured result = capture(command);
  if (result.status != 0 && contains(result.messages, "undefined") && contains(join(command, " "), "-gc-sections")) {
    const Strings collecting = concatenated({command, {"-Wl,-z,start-stop-gc"}});
    const Captured probe = capture(concatenated({collecting, {"-Wl,--print-gc-sections"}}));
    const TemporaryDirectory scratch;
    append_file(scratch.path() / "keep.ld", script_to_keep(probe.output + probe.messages));
    result = capture(concatenated({collecting, {scratch.path() / "keep.ld"}}));
  }
  return result.pass_on();
}

int launch(const Strings& arguments) {
  if (const auto status = compile_for_ccache(arguments)) return *status;
  const auto separator = std::ranges::find(arguments, "--");
  if (separator != arguments.end() && arguments[0] == "wrap")
    return wrap_compiler(arguments.at(1), {arguments.begin() + 2, separator}, {separator + 1, arguments.end()});
  if (separator == arguments.end() || separator + 1 == arguments.end()) {
    fmt::print(stderr, "pgo-launcher is a helper of pgo-driver, and is not meant to be run by hand.\n");
    return 2;
  }
  const Strings options(arguments.begin(), separator);
  Strings command(separator + 1, arguments.end());
  if (has(options, "compile")) return compile({options}, command);

  const std::optional<JobSlots> slots = JobSlots::take_published();
  const LinkNeeds needs = needs_of_link(command);
  const JobSlot slot(slots, needs.gibibytes, needs.is_alone);
  if (has(options, "link")) {
    drop_harmful_link_flags(command, {has(options, "--keep-symbols"), has(options, "--keep-build-id")});
    if (has(options, "--lld")) drop_other_linkers(command);
    use_dwarf_4_for_bolt(command);
    divide_lto_cache_by_options(command);
    if (slots) limit_lto_threads(command, slots->cores);
    if (has(options, "--lld") && has(options, "--instrumented")) return link_instrumented(command);
  }
  replace_process(command);
}

}  // namespace
}  // namespace pgo

int main(int argc, char** argv) {
  try {
    return pgo::launch({argv + 1, argv + argc});
  } catch (const std::exception& problem) {
    std::fprintf(stderr, "pgo-launcher: %s\n", problem.what());
    return 1;
  }
}
