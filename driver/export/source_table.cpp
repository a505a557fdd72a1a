#include "driver/export/source_table.hpp"

#include "driver/build_system/build_system.hpp"
#include "driver/build_system/source_tree.hpp"
#include "driver/compiler/file_exclusions.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/formats/gcov.hpp"
#include "driver/project/compiler_call.hpp"
#include "driver/project/targets.hpp"

namespace pgo {
namespace {

std::string spelling_of(const CompileCommand& command) {
  const auto names_it = [&](const std::string& word) { return resolve(command.directory, word) == command.source; };
  const auto word = std::find_if(command.arguments.rbegin(), command.arguments.rend(), names_it);
  return word == command.arguments.rend() ? command.source.string() : *word;
}

bool sets_level(const std::string& word) { return word.starts_with("-O"); }

}  // namespace

fs::path checkout_of(const fs::path& source) {
  const SourceTree tree = SourceTree::of(source);
  return tree.repository.empty() ? tree.base : tree.repository.parent_path();
}

SourceTable::SourceTable(const Tree& tree) : tree_(tree), root_(checkout_of(tree.source)) {
  const fs::path& build = tree.origin.build_directory;
  const bool lists_commands = build_system(tree.origin.system).traits().lists_commands;
  const FileExclusions exclusions = FileExclusions::load(build.parent_path() / "exclusions.txt");
  for (const auto& command : read_compile_commands(build)) {
    const bool was_built = !lists_commands || is_file(command.object) || is_file(function_list_of(command.object));
    if (!was_built || command.target == trainer_directory || exclusions.treatment_of(command.source).is_build_tool)
      continue;
    rows_.push_back({name_of(command.source), command,
                     lists_commands ? command.name_for_compiler(build) : spelling_of(command),
                     gcov_name_of(command.object.lexically_relative(build)), optimization_goal(command.arguments)});
  }
  std::ranges::sort(rows_, {}, [](const Row& row) { return std::pair(row.name, row.object); });
}

std::string SourceTable::portable(std::string_view text) const {
  const TreeOrigin& origin = tree_.origin;
  std::string result(text);
  if (!origin.source_copy.empty()) {
    const fs::path base = resolve(tree_.source, origin.source_copy.lexically_relative(origin.compiled_source));
    result = replace_all(result, origin.source_copy.string() + "/", base.string() + "/");
  }
  return replace_all(replace_all(result, origin.build_directory.string() + "/", "@BUILD@/"), root_.string() + "/",
                     "@ROOT@/");
}

std::string SourceTable::name_of(const fs::path& file) const {
  const std::string name = portable(file.string());
  return name.starts_with('@') ? name : "outside/" + file.filename().string();
}

std::string SourceTable::level() const {
  return std::ranges::count(rows_, "size", &Row::level) > std::ranges::count(rows_, "speed", &Row::level) ? "size"
                                                                                                          : "speed";
}

bool SourceTable::owes_its_level_to(const Strings& flags) const {
  const auto added = std::ranges::count_if(flags, sets_level);
  return added > 0 && std::ranges::all_of(rows_, [&](const Row& row) {
           Strings levels;
           std::ranges::copy_if(row.command.arguments, std::back_inserter(levels), sets_level);
           levels.resize(static_cast<size_t>(std::max<ptrdiff_t>(std::ssize(levels) - added, 0)));
           return optimization_goal(levels) == "none";
         });
}

Json SourceTable::for_cmake() const {
  std::set<std::string> targets;
  std::set<std::string> languages;
  for (const auto& row : rows_) {
    if (!row.command.target.empty()) targets.insert(row.command.target);
    languages.insert(row.command.source.extension() == ".c" ? "C" : "CXX");
  }
  return Json::object(
      {{"targets", Strings(targets.begin(), targets.end())},
       {"languages", Strings(languages.begin(), languages.end())},
       {"level", level()},
       {"unity", std::ranges::any_of(rows_, [](const Row& row) { return contains(row.name, "/Unity/unity_"); })}});
}

}  // namespace pgo
