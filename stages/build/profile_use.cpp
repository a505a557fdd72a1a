#include "stages/build/profile_use.hpp"

#include "driver/compiler/gcc_profile.hpp"
#include "driver/profile/fit.hpp"
#include "driver/profile/subset.hpp"

namespace pgo {

ProfileInUse::ProfileInUse(const BuildRequest& request, const std::vector<cmake::CompileCommand>& commands,
                           bool knows_all_commands, const Workspace& workspace, Findings& findings)
    : request_(request), profile_(request.profile) {
  const CodeOptions& code = request.spec.code;
  if (!profile_ || !code.profile) return;
  if (code.is_gcc) {
    prepare_for_gcc(*profile_, workspace);
    return;
  }
  if (!code.exclusions.profile_functions.empty())
    profile_ = without_functions(*profile_, code.exclusions.profile_functions, workspace, findings);
  if (is_within(code.profile->file, workspace.directory))
    relocation_ = relocate_profile(*profile_, code.profile->file,
                                   {request.spec.source, commands, !knows_all_commands, code.renames_generated_sources},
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
  fresh_directory(code.split_profile().parent_path());
  split_gcc_profile(counters, code.split_profile());
}

void ProfileInUse::account(const std::vector<cmake::CompileCommand>& commands, Tree& tree, Outputs& outputs) const {
  const CodeOptions& code = request_.spec.code;
  tree.origin.stray_profiles = code.instrument ? code.stray_profiles() : fs::path();
  if (!profile_ || !code.profile || !request_.profile) return;
  ProfileCounts counts = counts_ ? *counts_ : profile_->counts();
  for (auto& function : counts) function.name = with_new_suffixes(function.name, relocation_.suffixes);
  outputs.fit.emplace(measure_fit(counts, profile_->kind, relocation_.sources, commands)).profile_from =
      code.profile->stage;
  append(outputs.findings, compare_architectures(*profile_, code.profile->stage, tree));
  tree.origin.profile = request_.profile->largest_file;
  tree.origin.trained_functions = counts_file_of(tree.origin.profile);
}

}  // namespace pgo
