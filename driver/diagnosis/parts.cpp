#include "driver/diagnosis/parts.hpp"

#include "driver/build_system/contents.hpp"
#include "driver/compiler/file_exclusions.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/util/process.hpp"

namespace pgo {

BuildFiles::BuildFiles(const fs::path& stage_directory) {
  const fs::path build = stage_directory / "build";
  const FileExclusions spelling = FileExclusions::load(stage_directory / "exclusions.txt");
  for (const auto& database : glob_files(build, "**/compile_commands.json", is_build_machinery)) {
    for (const auto& command : read_compile_commands(database.parent_path())) {
      if (is_within(command.object, build)) commands_.emplace(spelling.name_of(command.source), command);
    }
  }
}

Strings BuildFiles::names() const {
  Strings all;
  for (const auto& [name, command] : commands_) {
    if (all.empty() || all.back() != name) all.push_back(name);
  }
  return all;
}

CompileCommands BuildFiles::commands_for(const Strings& names) const {
  CompileCommands found;
  for (const auto& [name, command] : commands_) {
    if (has(names, name)) found.push_back(command);
  }
  return found;
}

Strings BuildFiles::compiled_in(const Strings& names, const Strings& functions) const {
  std::set<std::string, std::less<>> listed;
  for (const auto& command : commands_for(names)) {
    const std::string list = read_if_exists(function_list_of(command.object));
    for (const auto line : split_lines(list)) listed.emplace(bare_symbol(line.substr(line.find(' ') + 1)));
  }
  std::set<std::string> found;
  for (const auto& function : functions) {
    if (listed.empty() || listed.contains(bare_symbol(function))) found.emplace(bare_symbol(function));
  }
  return {found.begin(), found.end()};
}

Strings BuildFiles::callees_first(Strings names, const Toolchain& toolchain) const {
  const auto symbols = [&](const std::string& name, const char* which) {
    std::set<std::string> found;
    for (const auto& command : commands_for({name})) {
      const std::string list =
          query_program({toolchain.tool("llvm-nm"), "-j", "-g", which, command.object}).value_or("");
      for (const auto symbol : split_lines(list)) found.emplace(symbol.substr(0, symbol.find('@')));
    }
    return found;
  };
  std::map<std::string, std::set<std::string>> defined;
  for (const auto& name : names) defined[name] = symbols(name, "--defined-only");
  std::map<std::string, int> callers_less_callees;
  for (const auto& caller : names) {
    const std::set<std::string> used = symbols(caller, "--undefined-only");
    for (const auto& callee : names) {
      if (std::ranges::none_of(defined[callee], [&](const auto& symbol) { return used.contains(symbol); })) continue;
      ++callers_less_callees[callee];
      --callers_less_callees[caller];
    }
  }
  std::ranges::sort(names, std::greater(), [&](const std::string& name) { return callers_less_callees[name]; });
  return names;
}

const Tree& input_of_bolt(Session& run, const std::string& stage) {
  const Stage& definition = run.graph().at(stage);
  const auto& own = run.graph().offer_of(definition).tree;
  return require_figure(run.records().at(own ? own->build_stage : definition.subjects().at(0)).outputs.tree,
                        "its binaries");
}

const Profile* profile_of(Session& run, const std::string& stage) {
  for (const auto& input : run.graph().inputs_of(run.graph().at(stage))) {
    const auto record = run.records().find(input);
    if (record == run.records().end()) continue;
    if (const auto& profile = record->second.outputs.profile) return &*profile;
  }
  return nullptr;
}

}  // namespace pgo
