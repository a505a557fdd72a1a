#include "driver/profile/relocation.hpp"

#include <algorithm>

#include "driver/formats/counter_text.hpp"
#include "driver/formats/profile_summary.hpp"
#include "driver/tools/profdata.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

// The path that clang is given for each source.
using ClangNames = std::map<std::string, std::string>;

ClangNames names_for_clang(const Destination& destination, const fs::path& build) {
  ClangNames names;
  for (const auto& command : destination.commands)
    names[command.source] =
        destination.renames_generated_sources ? command.name_for_compiler(build) : command.source.string();
  return names;
}

SourceMap with_names(const ClangNames& names, SourceMap sources) {
  for (auto& [name, files] : sources) {
    for (const auto& file : std::exchange(files, {})) add_once(files, names.contains(file) ? names.at(file) : file);
  }
  return sources;
}

// The names that clang will look for. A recipe or a project may have asked it to leave the directories out.
SourceMap changed_names(ClangNames names, const CompileCommands& commands, const SourceMap& sources) {
  for (const auto& command : commands) {
    if (has(command.arguments, "-static-func-full-module-prefix=false"))
      names[command.source] = command.source.filename();
  }
  SourceMap changed = with_names(names, sources);
  std::erase_if(changed, [](const auto& entry) { return entry.second == Strings{entry.first}; });
  return changed;
}

// A sub-build lists its sources only once it has run, so they are looked for by the profile's names.
void add_unlisted_sources(const std::set<std::string>& profiled, BuildSources& build) {
  for (const fs::path name : profiled) {
    if (!name.is_absolute() || build.files.contains(name)) continue;
    const std::vector<fs::path> parts(name.begin(), name.end());
    fs::path ending;
    fs::path found;
    for (size_t i = parts.size() - 1; i > 0; --i) {
      ending = ending.empty() ? parts[i] : parts[i] / ending;
      if (is_file(build.source_directory / ending)) found = build.source_directory / ending;
      if (i <= 3 || parts[i - 1] != "build" || parts[i - 3] != "stages") continue;
      found = build.build_directory / ending;
      break;
    }
    if (!found.empty()) build.files.insert(found);
  }
}

Json write_relocated_samples(const Profile& profile, const fs::path& output, const BuildSources& build,
                             const Workspace& workspace) {
  fresh_directory(output.parent_path());
  const SuffixMap suffixes = map_suffixes(profile.counts(), profile.source_directory, build);
  if (suffixes.empty())
    fs::copy_file(profile.largest_file, output);
  else
    write_with_new_suffixes(profile.largest_file, suffixes, output, workspace);
  return Json::object({{"suffixes", std::map<std::string, std::string>(suffixes.begin(), suffixes.end())},
                       {"renamed", suffixes.size()}});
}

// For commands.sh. The summary fits only the counts that it was made from, so other ones keep their own.
std::string command_to_round(const RoundedSummary& summary, const fs::path& original, const fs::path& output,
                             FileHashes& hashes) {
  std::string escaped;
  for (const unsigned char byte : summary.bytes) escaped += fmt::format("\\{:o}", byte);
  return fmt::format(
      "[ \"$(sha256sum < {})\" != '{}  -' ] || printf '{}' | dd {} bs=1 seek={} conv=notrunc status=none",
      shell_join({original}), hashes.of(original), escaped, shell_join({"of=" + output.string()}), summary.offset);
}

Json write_relocated_counters(const Profile& profile, const fs::path& output, BuildSources build,
                              const Destination& destination, const Workspace& workspace) {
  const fs::path directory = fresh_directory(output.parent_path());
  // These steps stay out of the journal, since commands.sh could not repeat the renaming.
  Runner unjournaled(directory / "logs", workspace.runner.progress(), 1);
  const Profdata profdata(*workspace.toolchain, unjournaled, directory);
  const fs::path text = directory / "renaming.proftext";
  profdata.write_text({{profile.largest_file}}, text);
  const std::set<std::string> profiled = files_in_counter_text(text);
  if (destination.has_sub_builds) add_unlisted_sources(profiled, build);
  const ClangNames names = names_for_clang(destination, build.build_directory);
  const SourceMap files = map_sources(profiled, build);
  const SourceMap sources = with_names(names, files);
  const SourceMap renamed = changed_names(names, destination.commands, files);
  if (!renamed.empty()) rename_files_in_counter_text(text, renamed);
  profdata.merge({{renamed.empty() ? profile.largest_file : text}}, output, destination.omits_untrained);
  Json state = Json::object(
      {{"sources", std::map<std::string, Strings>(sources.begin(), sources.end())}, {"renamed", renamed.size()}});
  // The linker reads context-sensitive counts too, so those have no parts.
  if (const auto summary = profile.kind == ProfileKind::ir ? round_summary(output) : std::nullopt) {
    state.set("parts", parts_of_counter_text(text))
        .set(whole_profile, hash_text(summary->bytes + (destination.omits_untrained ? "sparse" : "")));
    state.set("thresholds", summary->options);
    state.set("rounding", command_to_round(*summary, profile.largest_file, output, workspace.hashes));
  }
  fs::remove(text);
  return state;
}

}  // namespace

Relocation relocate_profile(const Profile& profile, const fs::path& output, const Destination& destination,
                            const Workspace& workspace) {
  BuildSources build{destination.source_directory, workspace.directory / "build", {}};
  std::string request =
      workspace.hashes.of(profile.largest_file) + output.string() + (destination.omits_untrained ? " sparse" : "");
  for (const auto& [source, name] : names_for_clang(destination, build.build_directory)) request += name;
  for (const auto& command : destination.commands) {
    build.files.insert(command.source);
    request = hash_text(request.append(join(command.arguments, " ")));
  }

  const fs::path state_file = output.parent_path() / "relocation.json";
  Json state = load_json(state_file);
  if (state["request"].text() != request || state["output"].text() != workspace.hashes.of(output)) {
    state = profile.kind == ProfileKind::sample
                ? write_relocated_samples(profile, output, build, workspace)
                : write_relocated_counters(profile, output, build, destination, workspace);
    state.set("output", workspace.hashes.of(output));
    state.set("request", request);
    write_file(state_file, state.dump());
  }
  const bool is_sparse = destination.omits_untrained && profile.kind != ProfileKind::sample;
  const Strings copy =
      is_sparse ? Strings{workspace.toolchain->profile_tool(), "merge", "--sparse", profile.largest_file, "-o", output}
                : Strings{"cp", profile.largest_file, output};
  workspace.runner.journal(state["renamed"].count() == 0
                               ? shell_join({"mkdir", "-p", output.parent_path()}) + " && " + shell_join(copy)
                               : fmt::format("# {} is the profile with the paths of {} rewritten for this build",
                                             output.string(), counted(state["renamed"].count(), "file")));
  if (state["renamed"].count() == 0 && state.has_key("rounding")) workspace.runner.journal(state["rounding"].text());

  Relocation relocation{.parts = state["parts"].text_members(), .thresholds = state["thresholds"].texts()};
  relocation.parts.try_emplace(whole_profile, state["output"].text());
  for (const auto& name : state["sources"].keys()) relocation.sources[name] = state["sources"][name].texts();
  for (const auto& [suffix, replacement] : state["suffixes"].text_members()) relocation.suffixes[suffix] = replacement;
  return relocation;
}

}  // namespace pgo
