// A compile of GCC's.
#include "driver/compiler/gcc_profile.hpp"
#include "driver/formats/elf.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/launcher/capture.hpp"
#include "driver/launcher/launcher.hpp"
#include "driver/util/command.hpp"

namespace pgo {
namespace {

bool defines_ifuncs(const fs::path& object) {
  bool found = false;
  for_each_symbol(object, [&](const ElfSymbol& symbol) { found = found || symbol.is_ifunc; });
  return found;
}

}  // namespace

int compile_with_gcc(const LauncherOptions& options, Strings command, const Treatment& treatment) {
  const fs::path object = word_after(command, "-o");
  const fs::path split_profile = options.value("--profile");
  const fs::path name = fs::weakly_canonical(fs::absolute(object)).lexically_relative(options.value("--gcc"));
  // Without a fixed seed, GCC takes one from the clock, and the object differs in each build.
  command.push_back("-frandom-seed=" + name.string());
  std::erase(command, "-Qunused-arguments");
  // With a profile, a project's own coverage build would count values too, and leak memory in its sanitized tests.
  if (has(command, "-fprofile-use") && (has(command, "--coverage") || has(command, "-fprofile-arcs")))
    append(command, {"-fno-profile-values", "-fno-vpt"});
  const bool has_lto = has(command, "-flto=auto") && !treatment.without_lto;
  if ((!has(command, "-ftest-coverage") && !has_lto) || object.extension() == ".gch") replace_process(command);

  const fs::path counts = gcov_name_of(object, ".gcda");
  const fs::path notes = gcov_name_of(object, ".gcno");
  if (counts.stem() != object.stem()) append(command, {"-dumpbase", gcov_name_of(object)});
  GccProfilePart part(split_profile, name);
  const auto compile = [&] {
    for (const auto& file : {counts, notes}) fs::remove(file);
    if (const std::string bytes = part.gcda(); !bytes.empty()) append_file(counts, bytes);
    return capture(command);
  };
  Captured result = compile();
  // With LTO the link would fail or lose them, and the driver could not look at the objects first.
  if (has_lto && result.status == 0 && gives_symbol_versions(object)) {
    command.insert(std::ranges::find(command, "-flto=auto") + 1, "-fno-lto");
    result = compile();
  }
  // The loader calls a resolver before the thread's variables exist, which the counters of values use.
  if (has(command, "-fprofile-generate") && result.status == 0 && defines_ifuncs(object)) {
    append(command, {"-fno-profile-values", "-fno-vpt"});
    result = compile();
  }
  const GcovFunctions compiled = result.status == 0 && is_file(notes) ? read_gcno(notes) : GcovFunctions{};
  if (!compiled.empty()) write_call_ids(notes, call_ids_of(compiled, command, object, part.functions()));
  if (part.renumber(compiled) && !treatment.without_profile) result = compile();
  result.pass_on();
  std::string list = part.function_list();
  if (treatment.without_profile) {
    for (const auto& function : compiled) list += excluded_function_entry(function.name) + "\n";
  }
  fs::remove(function_list_of(object));
  if (result.status == 0 && !split_profile.empty()) append_file(function_list_of(object), list);
  return result.status;
}

}  // namespace pgo
