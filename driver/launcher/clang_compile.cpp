// A compile of clang's.
#include <fmt/format.h>

#include "driver/compiler/front_end_cache.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/launcher/launcher.hpp"
#include "driver/launcher/precompiled_header.hpp"
#include "driver/launcher/shared_compile.hpp"
#include "driver/util/command.hpp"

namespace pgo {
namespace {

constexpr const char* options_behind_ccache = "PGO_DRIVER_BEHIND_CCACHE";

void replace_file(const fs::path& file, std::string_view text) {
  fs::remove(file);
  append_file(file, text);
}

// Makes ccache call the launcher on a miss. Returns false if the command does not use ccache, or if the user has set a
// prefix command such as distcc.
bool get_behind_ccache(const LauncherOptions& options, const Strings& command) {
  if (fs::path(command.at(0)).filename() != "ccache") return false;
  const Captured prefix = capture({command[0], "--get-config", "prefix_command"});
  if (prefix.status != 0 || !trim(prefix.output).empty()) return false;
  // By name, since ccache splits its prefix at spaces.
  const fs::path launcher = own_executable();
  setenv("CCACHE_PREFIX", launcher.filename().c_str(), 1);
  setenv("PATH", (environment_value("PATH").value_or("") + ":" + launcher.parent_path().string()).c_str(), 1);
  setenv(options_behind_ccache, join(options.words, "\n").c_str(), 1);
  return true;
}

// Only IR profiles have a trace option. For the others, the list is read from what the front end alone gives.
Strings front_end_command(const Strings& compile, const fs::path& bin, bool instrumented) {
  // Skip the user's launcher, such as ccache, which could not cache or distribute this command.
  const auto word =
      std::ranges::find_if(compile, [&](const auto& each) { return fs::path(each).parent_path() == bin; });
  Strings command =
      without_arguments({word == compile.end() ? compile.begin() : word, compile.end()}, [](const Argument& each) {
        return is_about_outputs(each) || each[0] == "-c" || each[0].starts_with("-fprofile-use=") ||
               each[0] == "-ffat-lto-objects";
      });
  if (instrumented) command.emplace_back("-fprofile-instr-generate");
  append(command, {"-w", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-"});
  return command;
}

std::string functions_in(const std::string& ir, std::string_view list) {
  if (list == "excluded") return excluded_functions_in_ir(ir);
  return list == "frontend" ? functions_in_instrumented_ir(ir) : lines_in_ir(ir);
}

}  // namespace

int compile_with_clang(const LauncherOptions& options, const Strings& command, const Treatment& treatment,
                       JobSlot& slot) {
  const fs::path object = word_after(command, "-o");
  const bool makes_header = has(command, "-emit-pch");
  if (makes_header) PrecompiledHeader(object).forget_description();
  std::string list = makes_header ? "" : options.value("--list");
  // No function of a build tool is in the profile, so its list is empty.
  if (!list.empty() && treatment.is_build_tool) list = "ir";
  if (!list.empty() && treatment.without_profile) list = "excluded";

  SharedCompile shared;
  if (!options.value("--share").empty()) {
    shared = compile_in_halves(options, command, slot, treatment.is_build_tool, !list.empty() && list != "ir");
    const bool goes_to_ccache = !shared.result && get_behind_ccache(options, command);
    replace_file(sharing_note_of(object), goes_to_ccache ? "ccache had it" : shared.how);
  }
  if (!shared.result) PrecompiledHeader::used_by(command).complete(slot);

  const std::string optional_flag = options.value("--optional");
  if (!shared.result && list.empty() && optional_flag.empty()) replace_process(command);
  Captured result = shared.result ? *shared.result : capture(command);
  // Retry without unique names, since renaming a static function breaks an alias or an ifunc that names it.
  if (Strings without = command; result.status != 0 && !optional_flag.empty() && std::erase(without, optional_flag) > 0)
    return compile_with_clang(options, without, treatment, slot);
  std::string functions = take_traced_functions(result.messages);
  if (result.pass_on() != 0 || list.empty()) return result.status;

  if (list != "ir") {
    const Captured ir =
        shared.result ? shared.ir : capture(front_end_command(command, options.value("--bin"), list == "frontend"));
    fmt::print(stderr, "{}", ir.messages);
    if (ir.status != 0) return ir.status;
    functions = functions_in(ir.output, list);
  }
  replace_file(function_list_of(object), functions);
  return 0;
}

std::optional<int> compile_for_ccache(const Strings& command) {
  const auto text = environment_value(options_behind_ccache);
  if (!text || command.empty()) return std::nullopt;
  const auto words = split_lines(*text);
  // The first call holds the slot.
  JobSlot slot(std::nullopt);
  const SharedCompile shared = compile_in_halves({{words.begin(), words.end()}}, command, slot);
  if (const fs::path note = sharing_note_of(word_after(command, "-o")); is_file(note)) replace_file(note, shared.how);
  if (!shared.result) replace_process(command);
  return shared.result->pass_on();
}

}  // namespace pgo
