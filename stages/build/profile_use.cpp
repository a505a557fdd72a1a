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
  parts_ = {{whole_profile, workspace.hashes.of(profile_->largest_file)}};
  if (!is_within(code.profile->file, workspace.directory)) return;
  const fs::path copy = workspace.directory / "profile" / request.profile->largest_file.filename();
  relocation_ = relocate_profile(
      *profile_, copy,
      {request.spec.source, commands, !knows_all_commands, !code.has_unknown_rules, !code.shrinks_untrained},
      workspace);
  parts_ = relocation_.parts;
  if (code.profile->file != code.profile_link()) return;
  fs::remove(code.profile_link());
  fs::create_symlink(copy, code.profile_link());
  workspace.runner.journal(shell_join({"ln", "-sf", copy, code.profile_link()}));
}

bool ProfileInUse::redo_what_changed(Build& build) const {
  const CodeOptions& code = request_.spec.code;
  const fs::path compiled_with = code.profile_parts_file();
  const std::set<std::string> changed = changed_parts(load_json(compiled_with).text_members(), parts_);
  if (changed.empty() || !code.profile) return false;
  const FileExclusions exclusions = file_exclusions_of(request_.spec);
  build.redo_the_unlisted();
  build.redo([&](const CompileCommand& each) {
    if (exclusions.treatment_of(each.source).without_profile || has(code.profile->untrained_targets, each.target))
      return false;
    return changed.contains(whole_profile) ||
           (code.uses(ProfileKind::gcc) ? changed.contains(part_name(each.object))
                                        : has_a_function_among(each.object, changed));
  });
  if (changed.contains(whole_profile)) remove_tree(code.lto_cache());
  write_file(compiled_with, Json(parts_).dump());
  return true;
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

void ProfileInUse::write_parts_for_gcc() {
  const CodeOptions& code = request_.spec.code;
  GcovProfile counters = gcc_counters_;
  replace_call_ids(counters, load_json(code.call_ids_file()).text_members());
  fresh_directory(code.split_profile().parent_path());
  parts_ = split_gcc_profile(counters, code.split_profile());
}

bool ProfileInUse::adopt_call_ids(const CompileCommands& commands, Build& build) {
  const CodeOptions& code = request_.spec.code;
  const CallIdMap ids = map_call_ids(gcc_counters_, commands, code.directory / "build");
  if (ids == load_json(code.call_ids_file()).text_members()) return false;
  write_file(code.call_ids_file(), Json(ids).dump());
  write_parts_for_gcc();
  return redo_what_changed(build);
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
