#include "driver/project/project_model.hpp"

#include <algorithm>

#include "driver/project/compiler_call.hpp"
#include "driver/util/json.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

// CMake keeps each target's objects in a directory of its name.
std::string target_of(const fs::path& object) {
  std::string name;
  fs::path parent;
  for (const auto& part : object) {
    if (std::exchange(parent, part) == "CMakeFiles" && part.extension() == ".dir") name = part.stem();
  }
  return name;
}

}  // namespace

Strings ProjectModel::dependencies_of(const std::string& name) const {
  Strings found = targets.at(name).dependencies;
  for (size_t i = 0; i < found.size(); ++i) {
    const auto target = targets.find(found[i]);
    if (target == targets.end() || !target->second.is_linked_in) continue;
    for (const auto& more : target->second.dependencies) add_once(found, more);
  }
  std::erase_if(found, [&](const std::string& each) { return !targets.contains(each); });
  return found;
}

bool has_assembler_include(const fs::path& file, std::string_view text) {
  if (!contains(text, ".incbin") && !contains(text, ".include ")) return false;
  // An assembler's own source has these words too.
  const auto has_word = [&](const char* word) { return contains(text, word); };
  return !is_source_or_header(file) ||
         std::ranges::any_of(std::array{"asm(", "asm (", "__asm", "asm volatile"}, has_word);
}

bool is_header(const fs::path& file) {
  static const Strings endings{".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".def"};
  return has(endings, file.extension().string());
}

bool is_c_family_source(const fs::path& file) {
  static const Strings endings{".c",    ".cc",  ".cpp",  ".cxx",  ".c++", ".C",  ".CPP",
                               ".cppm", ".ccm", ".cxxm", ".c++m", ".ixx", ".mpp"};
  return has(endings, file.extension().string());
}

std::string CompileCommand::name_for_compiler(const fs::path& build) const {
  // Only with this map do __FILE__ and the debug information stay as they are.
  const bool is_mapped = has(arguments, fmt::format("-ffile-prefix-map={}=.", build.string()));
  if (!is_mapped || !is_within(source, build) || has(arguments, "-emit-pch")) return source;
  return "." / source.lexically_relative(build);
}

CompileCommands read_compile_commands(const fs::path& build) {
  CompileCommands commands;
  const Json entries = load_json(build / "compile_commands.json");
  for (const auto& entry : entries.items()) {
    // With Ninja, CMake leaves its escape for "$" in the command.
    Strings arguments = shell_split(replace_all(entry["command"].text(), "\\$$", "\\$"));
    // A project may have a file with any ending compiled as C.
    const auto language = std::ranges::find(arguments, "-x");
    const bool is_said_to_be_c = arguments.end() - language > 1 && has({"c", "c++"}, language[1]);
    if (!is_said_to_be_c && !is_c_family_source(entry["file"].text())) continue;
    const std::string output = CompilerCall(arguments).output;
    if (output.empty()) continue;
    const fs::path object = resolve(entry["directory"].text(), output);
    commands.push_back(
        {entry["file"].text(), object, std::move(arguments), entry["directory"].text(), target_of(object)});
  }
  return commands;
}

}  // namespace pgo
