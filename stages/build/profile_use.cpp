#include "stages/build/profile_use.hpp"

#include "driver/compiler/gcc_profile.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/profile/fit.hpp"
#include "driver/profile/subset.hpp"
#include "driver/util/shell.hpp"
#include "stages/build/exclusions.hpp"

namespace pgo {
namespace {

std::set<std::string> changed_parts(const ProfileParts& before, const ProfileParts& now) {
  ProfileParts differing;
  std::ranges::set_symmetric_difference(before, now, std::inserter(differing, differing.end()));
  const auto names = differing | std::views::keys;
  return {names.begin(), names.end()};
}

bool has_a_function_among(const fs::path& object, const std::set<std::string>& names) {
  const std::string list = read_if_exists(function_list_of(object));
  return std::ranges::any_of(split_lines(list), [&](std::string_view entry) {
    // A name that an asm label gives starts with this byte, which the profile leaves out.
    return names.contains(replace_all(bare_symbol(entry.substr(entry.find(' ') + 1)), "\1", ""));
  });
}

}  // namespace

ProfileInUse::ProfileInUse(const BuildRequest& request, const ProjectModel& project, const Workspace& workspace,
                           Findings& findings)
    : request_(request) {
  if (!profile_ || !code_.profile) return;
  if (profile_->kind == ProfileKind::gcc) {
    prepare_for_gcc(workspace);
    return;
  }
  if (!code_.exclusions.profile_functions.empty())
    profile_ = without_functions(*profile_, code_.exclusions.profile_functions, workspace, findings);
  parts_ = {{whole_profile, workspace.hashes.of(profile_->largest_file)}};
  if (!is_within(code_.profile->file, workspace.directory)) return;
  const fs::path copy = workspace.directory / "profile" / request.profile->largest_file.filename();
  relocation_ = relocate_profile(
      *profile_, copy,
      {request.spec.source, project.compiles, project.is_partial, !code_.has_unknown_rules, !code_.shrinks_untrained},
      workspace);
  parts_ = relocation_.parts;
  if (code_.profile->file != code_.profile_link()) return;
  fs::remove(code_.profile_link());
  fs::create_symlink(copy, code_.profile_link());
  workspace.runner.journal(shell_join({"ln", "-sf", copy, code_.profile_link()}));
}

void ProfileInUse::redo_what_it_outdates(Build& build) const {
  // The stale share is taken from a list beside each object.
  build.redo([](const CompileCommand& each) {
    return !has({".pch", ".gch"}, each.object.extension().string()) && !is_file(function_list_of(each.object));
  });
  redo_changed_parts(build);
}

bool ProfileInUse::redo_changed_parts(Build& build) const {
  const fs::path compiled_with = code_.profile_parts_file();
  const std::set<std::string> changed = changed_parts(load_json(compiled_with).text_members(), parts_);
  if (changed.empty() || !code_.profile) return false;
  const FileExclusions exclusions = file_exclusions_of(request_.spec);
  build.redo_the_unlisted();
  build.redo([&](const CompileCommand& each) {
    if (exclusions.treatment_of(each.source).without_profile || has(code_.profile->untrained_targets, each.target))
      return false;
    return changed.contains(whole_profile) ||
           (code_.uses(ProfileKind::gcc) ? changed.contains(part_name(each.object))
                                         : has_a_function_among(each.object, changed));
  });
  if (changed.contains(whole_profile)) remove_tree(code_.lto_cache());
  write_file(compiled_with, Json(parts_).dump());
  return true;
}

void ProfileInUse::prepare_for_gcc(const Workspace& workspace) {
  gcc_counters_ = GcovProfile::load(profile_->largest_file);
  if (const int major = gcc_counters_.gcc_major(); major != workspace.toolchain->major()) {
    fail(codes::profile_version_mismatch,
         fmt::format("the profile is of GCC {}, and this is {}", major, workspace.toolchain->name()),
         "Train with the same release of GCC that builds.");
  }
  const FunctionNames excluded(code_.exclusions.profile_functions);
  for (auto& [object, functions] : gcc_counters_.objects)
    std::erase_if(functions, [&](const GcovFunction& each) { return excluded.includes(each.name); });
  write_parts_for_gcc();
}

void ProfileInUse::write_parts_for_gcc() {
  GcovProfile counters = gcc_counters_;
  replace_call_ids(counters, load_json(code_.call_ids_file()).text_members());
  fresh_directory(code_.split_profile().parent_path());
  parts_ = split_gcc_profile(counters, code_.split_profile());
}

bool ProfileInUse::adopt_call_ids(const CompileCommands& commands, Build& build) {
  if (!code_.uses(ProfileKind::gcc)) return false;
  const CallIdMap ids = map_call_ids(gcc_counters_, commands, code_.directory / "build");
  if (ids == load_json(code_.call_ids_file()).text_members()) return false;
  write_file(code_.call_ids_file(), Json(ids).dump());
  write_parts_for_gcc();
  return redo_changed_parts(build);
}

void ProfileInUse::account(const CompileCommands& commands, Tree& tree, Outputs& outputs) const {
  tree.origin.stray_profiles = code_.instrument ? code_.stray_profiles() : fs::path();
  if (!profile_ || !code_.profile || !request_.profile) return;
  ProfileCounts counts =
      profile_->kind == ProfileKind::gcc ? hottest(gcc_counters_.counts(), SIZE_MAX) : profile_->counts();
  for (auto& function : counts) function.name = with_new_suffixes(function.name, relocation_.suffixes);
  outputs.fit.emplace(measure_fit(counts, profile_->kind, relocation_.sources, commands)).profile_from =
      code_.profile->stage;
  append(outputs.findings, compare_architectures(*profile_, code_.profile->stage, tree));
  tree.origin.profile = request_.profile->largest_file;
  tree.origin.case_weights = request_.profile->case_weights;
  tree.origin.trained_functions = counts_file_of(tree.origin.profile);
}

}  // namespace pgo
