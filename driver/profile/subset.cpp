#include "driver/profile/subset.hpp"

#include "driver/formats/sample_text.hpp"
#include "driver/tools/profdata.hpp"

namespace pgo {
namespace {

void convert(const fs::path& input, ProfileKind kind, const char* format, const fs::path& output,
             const Workspace& workspace) {
  const char* family = kind == ProfileKind::sample ? "--sample" : "--instr";
  require_success(workspace.runner.inspect(
      "subset", {{workspace.toolchain->profile_tool(), "merge", family, format, "-o", output, input}}));
}

}  // namespace

Profile without_functions(const Profile& profile, const Strings& functions, const Workspace& workspace,
                          Findings& findings) {
  const FunctionNames names(functions);
  const fs::path directory = workspace.directory / "subset";
  const fs::path state_file = directory / "subset.json";
  Profile subset = profile.moved_to(directory);
  const std::string request = hash_text(workspace.hashes.of(profile.largest_file) + join(functions, "\n"));
  Json state = load_json(state_file);
  if (state["request"].text() != request || state["output"].text() != workspace.hashes.of(subset.largest_file)) {
    const bool is_sampled = profile.kind == ProfileKind::sample;
    const fs::path text = fresh_directory(directory) / "subset.txt";
    convert(profile.largest_file, profile.kind, "--text", text, workspace);
    const Strings dropped = is_sampled ? drop_from_sample_text(text, names) : drop_from_counter_text(text, names);
    convert(text, profile.kind, is_sampled ? "--extbinary" : "--binary", subset.largest_file, workspace);
    fs::remove(text);
    ProfileCounts counts = profile.counts();
    std::erase_if(counts, [&](const FunctionCount& function) { return names.includes(function.name); });
    save_counts(counts_file_of(subset.largest_file), counts);
    state = Json::object({{"request", request},
                          {"output", workspace.hashes.of(subset.largest_file)},
                          {"unknown", names.unknown_among(dropped)}});
    write_file(state_file, state.dump());
  }
  workspace.runner.journal(
      fmt::format("# {} is the profile without {}", subset.largest_file.string(), join_some(functions)));
  if (const Strings unknown = state["unknown"].texts(); !unknown.empty()) {
    findings.push_back(warning(codes::unknown_function,
                               fmt::format("exclude.profile_functions: the profile has no {}", join_some(unknown)),
                               "Correct the name, or remove it if the function is gone."));
  }
  return subset;
}

Strings functions_in(const Profile& profile, const Workspace& workspace) {
  const fs::path text = workspace.directory / "functions.txt";
  convert(profile.largest_file, profile.kind, "--text", text, workspace);
  const ProfileCounts counts =
      profile.kind == ProfileKind::sample ? read_sample_text(text) : read_counter_text(text).functions;
  Strings names;
  for (const auto& function : by_function(counts)) names.push_back(function.name);
  fs::remove(text);
  return names;
}

}  // namespace pgo
