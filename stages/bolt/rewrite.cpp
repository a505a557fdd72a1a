#include "stages/bolt/rewrite.hpp"

#include "driver/build_system/mirror.hpp"
#include "driver/profile/fit.hpp"
#include "driver/profile/profile_data.hpp"
#include "driver/recipe/exclusions.hpp"
#include "driver/tools/bolt.hpp"
#include "driver/tools/bolt_selection.hpp"
#include "driver/workload/smoke_test.hpp"
#include "stages/bolt/debug_info.hpp"
#include "stages/bolt/opaque_functions.hpp"

namespace pgo {
namespace {

// The part of a profile that names functions of one binary.
struct Match {
  Binary binary;
  fs::path profile;
  double count = 0;
};

ProfileCounts counts_of(const fs::path& profile_file) { return load_counts(counts_file_of(profile_file)); }

// One imported file may serve several binaries, so a function is stale only if none of them has it.
std::vector<Match> match_binaries(const Tree& tree, const Profile& profile, Staleness& staleness) {
  std::vector<Match> matches;
  std::map<fs::path, std::set<std::string, std::less<>>> defined;
  for (const auto& binary : tree.optimized()) {
    const fs::path file = profile.file_for(binary.target);
    if (file.empty()) continue;
    auto names = function_names(binary.file);
    Staleness of_this_binary;
    if (const double count = match_by_name(counts_of(file), names, of_this_binary); count > 0)
      matches.push_back({binary, file, count});
    defined[file].merge(names);
  }
  for (const auto& [file, names] : defined) match_by_name(counts_of(file), names, staleness);
  return matches;
}

}  // namespace

Outputs rewrite(const RewriteRequest& request, const Workspace& workspace) {
  Staleness staleness;
  const bool excludes_all = has(request.excluded, every_function);
  const auto matches = excludes_all ? std::vector<Match>{} : match_binaries(request.tree, request.profile, staleness);
  Tree mirror = make_mirror(request.tree, workspace.directory / "tree", workspace.runner);
  std::vector<bolt::Rewrite> files;
  std::vector<DebugInput> inputs;
  for (const auto& match : matches) {
    const DebugInput& input = inputs.emplace_back(prepare_debug_info(request.tree, match.binary, workspace));
    files.push_back({input.file,
                     mirror.select(match.binary.target).file,
                     {"-data=" + match.profile.string()},
                     workspace.directory,
                     request.excluded});
    append(files.back().flags, input.flags);
    append(files.back().flags, request.flags);
  }
  const auto outcomes = bolt::rewrite(*workspace.toolchain, workspace.runner, bolt::Task::optimize, files);

  Paths binaries;
  for (const auto& binary : request.tree.optimized()) binaries.push_back(binary.file);
  Outputs outputs{.findings = excludes_all ? Findings{} : bolt::check_excluded(request.excluded, binaries)};
  const fs::path& compiled_with = request.tree.origin.profile;
  const ProfileCounts compiler_counts = compiled_with.empty() ? ProfileCounts{} : counts_of(compiled_with);
  uint64_t functions = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    finish_debug_info(inputs[i], files[i].output, workspace);
    check_edited_binary(matches[i].binary.file, files[i].output);
    append(outputs.findings, outcomes[i].findings);
    append(outputs.findings, judge_opaque_functions(outcomes[i].opaque_functions, matches[i].binary.target,
                                                    {counts_of(matches[i].profile), compiler_counts}));
    staleness.add_misfit(matches[i].count * outcomes[i].stale_share);
    functions += outcomes[i].profiled_functions;
    Optimization::Rewrite& step =
        mirror.origin.optimization.rewrites[matches[i].binary.target] = {matches[i].profile, request.flags};
    append(step.flags, outcomes[i].selection_flags);
    std::ranges::copy(outcomes[i].opaque_functions, std::back_inserter(mirror.origin.opaque_functions));
    mirror.digest = hash_text(mirror.digest + workspace.hashes.of(files[i].output));
  }
  if (functions == 0 && !excludes_all && (request.excluded.empty() || matches.empty())) {
    fail(codes::stale_profile,
         fmt::format("the profile from \"{}\" fits no function of \"{}\"", request.profile_stage, request.tree_stage),
         "It is of another program. Train this one, or import its own profile.");
  }
  if (mirror.origin.trained_functions.empty()) {
    // BOLT cannot count the opaque functions, so nothing says that the training missed them.
    ProfileCounts trained = request.profile.counts();
    for (const auto& outcome : outcomes) {
      for (const auto& name : outcome.opaque_functions) trained.push_back({name, 0, 1});
    }
    save_counts(mirror.origin.trained_functions = workspace.directory / "trained.counts", trained);
  }
  outputs.statistics.set("optimized_functions", functions);
  outputs.fit.emplace(staleness.fit()).profile_from = request.profile_stage;
  outputs.other_files = own_files_of(mirror);
  append(outputs.other_files, files_below(workspace.directory / "dwo"));
  outputs.tree = std::move(mirror);
  return outputs;
}

}  // namespace pgo
