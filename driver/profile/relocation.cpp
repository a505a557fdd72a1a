#include "driver/profile/relocation.hpp"

#include <algorithm>

#include "driver/formats/counter_text.hpp"
#include "driver/tools/profdata.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

// The names that clang will look for. A recipe or a project may have asked it to leave the directories out.
SourceMap as_spelled_by(const std::vector<cmake::CompileCommand>& commands, SourceMap sources) {
  std::set<std::string> stripped;
  for (const auto& command : commands) {
    if (has(command.arguments, "-static-func-full-module-prefix=false")) stripped.insert(command.source);
  }
  for (auto& [name, files] : sources) {
    for (const auto& file : std::exchange(files, {}))
      add_once(files, stripped.contains(file) ? fs::path(file).filename().string() : file);
  }
  std::erase_if(sources, [](const auto& entry) { return entry.second == Strings{entry.first}; });
  return sources;
}

Json write_relocated(const fs::path& profile, const fs::path& output, const BuildSources& build,
                     const std::vector<cmake::CompileCommand>& commands, const Workspace& workspace) {
  const fs::path directory = fresh_directory(output.parent_path());
  // Of these steps, a replay of the commands can repeat only the copy.
  Runner unjournaled(directory / "logs", workspace.runner.progress(), 1);
  const Profdata profdata(*workspace.toolchain, unjournaled, directory);
  const fs::path text = directory / "renaming.proftext";
  profdata.write_text({{profile}}, text);
  const SourceMap sources = map_sources(files_in_counter_text(text), build);
  const SourceMap renamed = as_spelled_by(commands, sources);
  if (renamed.empty()) {
    fs::copy_file(profile, output);
  } else {
    rename_files_in_counter_text(text, renamed);
    profdata.merge({{text}}, output);
  }
  fs::remove(text);
  return Json::object({{"sources", std::map<std::string, Strings>(sources.begin(), sources.end())},
                       {"renamed", renamed.size()},
                       {"output", workspace.hashes.of(output)}});
}

}  // namespace

Relocation relocate_profile(const fs::path& profile, const fs::path& output, const fs::path& source_directory,
                            const std::vector<cmake::CompileCommand>& commands, const Workspace& workspace) {
  BuildSources build{source_directory, workspace.directory / "build", {}};
  std::string request = workspace.hashes.of(profile) + output.string();
  for (const auto& command : commands) {
    build.files.insert(command.source);
    request = hash_text(request + join(command.arguments, " "));
  }

  const fs::path state_file = output.parent_path() / "relocation.json";
  const std::string before = workspace.hashes.of(output);
  Json state = load_json(state_file);
  if (state["request"].text() != request || state["output"].text() != before) {
    state = write_relocated(profile, output, build, commands, workspace);
    state.set("request", request);
    write_file(state_file, state.dump());
  }
  workspace.runner.journal(state["renamed"].count() == 0
                               ? shell_join({"install", "-D", "-m", "644", profile, output})
                               : fmt::format("# {} is the profile with the paths of {} rewritten for this build",
                                             output.string(), counted(state["renamed"].count(), "file")));

  Relocation relocation{.replaced_output = state["output"].text() != before};
  for (const auto& name : state["sources"].keys()) relocation.sources[name] = state["sources"][name].texts();
  return relocation;
}

}  // namespace pgo
