#include "stages/build/profile_use.hpp"

#include "driver/compiler/gcc_profile.hpp"
#include "driver/profile/fit.hpp"
#include "driver/profile/subset.hpp"

namespace pgo {

ProfileInUse::ProfileInUse(const BuildRequest& request, const CompileCommands& commands, bool knows_all_commands,
                           const Workspace& workspace, Findings& findings)
    : request_(request), profile_(request.profile) {
  const CodeOptions& code = request.spec.code;
  if (!profile_ || !code.profile) return;
  if (profile_->kind == ProfileKind::gcc) {
    prepare_for_gcc(*profile_, workspace);
    return;
  }
  if (!code.exclusions.profile_functions.empty())
    profile_ = without_functions(*profile_, code.exclusions.profile_functions, workspace, findings);
  if (is_within(code.profile->file, workspace.directory))
    relocation_ = relocate_profile(
        *profile_, code.profile->file,
        {request.spec.source, commands, !knows_all_commands, !code.has_unknown_rules, !code.shrinks_untrained},
        workspace);
}

void ProfileInUse::prepare_for_gcc(const Profile& profile, const Workspace& workspace) {
  const CodeOptions& code = request_.spec.code;
  GcovProfile counters = GcovProfile::load(profile.largest_file);
  if (counters.gcc_major() != workspace.toolchain->major()) {
    fail(codes::profile_version_mismatch,
         fmt::format("the profile is of GCC {}, and this is {}", counters.gcc_major(), workspace.toolchain->name()),
         "Train with the same release of GCC that builds.");
  }
  const FunctionNames excluded(code.exclusions.profile_functions);
  for (auto& [object, functions] : counters.objects)
    std::erase_if(functions, [&](const GcovFunction& each) { return excluded.includes(each.name); });
  counts_ = hottest(counters.counts(), SIZE_MAX);
  gcc_counters_ = std::move(counters);
  write_parts_for_gcc();
}

void ProfileInUse::write_parts_for_gcc() const {
  const CodeOptions& code = request_.spec.code;
  GcovProfile counters = gcc_counters_;
  replace_call_ids(counters, load_json(code.call_ids_file()).text_members());
  fresh_directory(code.split_profile().parent_path());
  split_gcc_profile(counters, code.split_profile());
}

bool ProfileInUse::adopt_call_ids(const CompileCommands& commands, Build& build) const {
  const CodeOptions& code = request_.spec.code;
  const CallIdMap ids = map_call_ids(gcc_counters_, commands, code.directory / "build");
  const CallIdMap used = load_json(code.call_ids_file()).text_members();
  CallIdMap differing;
  std::ranges::set_symmetric_difference(ids, used, std::inserter(differing, differing.end()));
  if (differing.empty()) return false;
  GcovProfile counters = gcc_counters_;
  const std::set<std::string> callers = replace_call_ids(counters, differing);
  build.redo([&](const CompileCommand& each) {
    const std::string name = each.object.filename();
    return callers.contains(name.substr(0, name.find('.')));
  });
  write_file(code.call_ids_file(), Json(ids).dump());
  write_parts_for_gcc();
  return !callers.empty();
}

void ProfileInUse::account(const CompileCommands& commands, Tree& tree, Outputs& outputs) const {
  const CodeOptions& code = request_.spec.code;
  tree.origin.stray_profiles = code.instrument ? code.stray_profiles() : fs::path();
  if (!profile_ || !code.profile || !request_.profile) return;
  ProfileCounts counts = counts_ ? *counts_ : profile_->counts();
  for (auto& function : counts) function.name = with_new_suffixes(function.name, relocation_.suffixes);
  outputs.fit.emplace(measure_fit(counts, profile_->kind, relocation_.sources, commands)).profile_from =
      code.profile->stage;
  append(outputs.findings, compare_architectures(*profile_, code.profile->stage, tree));
  tree.origin.profile = request_.profile->largest_file;
  tree.origin.case_weights = request_.profile->case_weights;
  tree.origin.trained_functions = counts_file_of(tree.origin.profile);
}

}  // namespace pgo
