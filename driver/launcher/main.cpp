// pgo-launcher stands in front of the compiler and the linker in the driver's builds.
//
//   pgo-launcher link [--keep-symbols] [--keep-build-id] -- COMMAND...
//   pgo-launcher compile [--list=ir|frontend|sample] [--share=CACHE --bin=DIR --toolchain=HASH] [--optional=FLAG]
//                        [--exclusions=FILE] -- COMMAND...
//
//   pgo-launcher compile --gcc=BUILD [--profile=DIR] [--exclusions=FILE] -- COMMAND...
//   pgo-launcher wrap COMPILER... -- ARGUMENTS...
//
// It runs once for each file, so it loads as little as it can.
#include <fmt/format.h>

#include <algorithm>

#include "driver/compiler/file_exclusions.hpp"
#include "driver/compiler/link_flags.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/launcher/gcc_compile.hpp"
#include "driver/launcher/shared_compile.hpp"
#include "driver/launcher/wrapper.hpp"
#include "driver/util/command.hpp"

namespace pgo {
namespace {

std::string option(const Strings& options, const std::string& name) {
  const auto found = std::ranges::find_if(options, [&](const auto& each) { return each.starts_with(name + "="); });
  return found == options.end() ? "" : found->substr(name.size() + 1);
}

void replace_file(const fs::path& file, std::string_view text) {
  fs::remove(file);
  append_file(file, text);
}

// Only IR profiles have a trace option. For the others, the list is read from what the front end alone gives.
Strings front_end_command(const Strings& compile, bool instrumented) {
  Strings command;
  for (size_t i = 0; i < compile.size(); ++i) {
    const std::string& word = compile[i];
    if (word == "-o" || word == "-MF" || word == "-MT")
      ++i;
    else if (word != "-c" && word != "-MD" && !word.starts_with("-fprofile-use="))
      command.push_back(word);
  }
  if (instrumented) command.emplace_back("-fprofile-instr-generate");
  append(command, {"-w", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-"});
  return command;
}

Treatment treatment_for(const Strings& options, const Strings& command) {
  const auto flag = std::find(command.rbegin(), command.rend(), "-c");
  if (flag == command.rend() || flag == command.rbegin()) return {};
  return FileExclusions::load(option(options, "--exclusions")).treatment_of(fs::absolute(*flag.base()));
}

int compile(const Strings& options, const Strings& command, const Treatment& treatment) {
  const auto flag = std::find(command.rbegin(), command.rend(), "-o");
  if (flag == command.rend() || flag == command.rbegin() || has(command, "-emit-pch")) replace_process(command);
  const fs::path object = *flag.base();
  if (const std::string build = option(options, "--gcc"); !build.empty())
    return compile_with_gcc(command, object, build, object.extension() == ".gch" ? "" : option(options, "--profile"),
                            treatment);
  std::string list = option(options, "--list");
  if (treatment.without_profile && !list.empty()) list = "excluded";
  const std::string bin = option(options, "--bin");

  const FrontEndCache cache(environment_value(front_end_cache_variable).value_or(option(options, "--share")));
  SharedCompile shared(split_compile(command, bin, list == "ir"), cache, option(options, "--toolchain"));
  const bool shares = !option(options, "--share").empty();
  const std::optional<Captured> in_halves = shares ? shared.run() : std::nullopt;
  if (shares) replace_file(sharing_note_of(object), shared.how());
  const std::string optional_flag = option(options, "--optional");
  if (!in_halves && list.empty() && optional_flag.empty()) replace_process(command);
  Captured result = in_halves ? *in_halves : capture(command);
  // Renaming static functions breaks an alias or an ifunc that names one.
  if (Strings without = command; result.status != 0 && !optional_flag.empty() && std::erase(without, optional_flag) > 0)
    return compile(options, without, treatment);
  std::string functions = take_traced_functions(result.messages);
  fmt::print(stdout, "{}", result.output);
  fmt::print(stderr, "{}", result.messages);
  if (result.status != 0 || list.empty()) return result.status;

  if (list != "ir") {
    // Past the user's launcher, to which this would be a compile that it cannot cache or distribute.
    const auto compiler =
        std::ranges::find_if(command, [&](const auto& word) { return fs::path(word).parent_path() == bin; });
    const Strings plain(compiler == command.end() ? command.begin() : compiler, command.end());
    const Captured ir =
        capture(in_halves ? shared.disassemble_command() : front_end_command(plain, list == "frontend"));
    fmt::print(stderr, "{}", ir.messages);
    if (ir.status != 0) return ir.status;
    if (list == "excluded")
      functions = excluded_functions_in_ir(ir.output);
    else
      functions = list == "frontend" ? functions_in_instrumented_ir(ir.output) : lines_in_ir(ir.output);
  }
  replace_file(function_list_of(object), functions);
  return 0;
}

int launch(const Strings& arguments) {
  const auto separator = std::ranges::find(arguments, "--");
  if (separator != arguments.end() && arguments[0] == "wrap")
    return wrap_compiler({arguments.begin() + 1, separator}, {separator + 1, arguments.end()});
  if (separator == arguments.end() || separator + 1 == arguments.end()) {
    fmt::print(stderr, "pgo-launcher is a helper of pgo-driver, and is not meant to be run by hand.\n");
    return 2;
  }
  const Strings options(arguments.begin(), separator);
  Strings command(separator + 1, arguments.end());
  if (has(options, "compile")) {
    const Treatment treatment = treatment_for(options, command);
    treatment.apply_to(command);
    return compile(options, command, treatment);
  }
  drop_harmful_link_flags(command, {has(options, "--keep-symbols"), has(options, "--keep-build-id")});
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
