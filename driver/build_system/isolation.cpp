#include "driver/build_system/isolation.hpp"

#include <algorithm>

#include "driver/build_system/build_system.hpp"
#include "driver/build_system/prebuilt_parts.hpp"
#include "driver/compiler/front_end_cache.hpp"
#include "driver/tools/compiler_cache.hpp"
#include "driver/tools/prefix.hpp"
#include "driver/workload/notes.hpp"

namespace pgo {
namespace {

using Means = Confinement::Means;

// Python and git write these in passing, and can do without them.
bool is_incidental(const fs::path& file) {
  return std::ranges::any_of(
      file, [](const fs::path& part) { return has({"__pycache__", ".git", ".cache"}, part.string()); });
}

// It is below a new entry of the temporary directory.
bool is_temporary(const fs::path& file) {
  const fs::path top = fs::temp_directory_path();
  return is_within(file, top) && !fs::exists(top / *file.lexically_relative(top).begin());
}

Confinement confinement_for(const BuildSpec& spec, const SourceTree& tree, const Workspace& workspace) {
  Confinement confinement{workspace.directory / "outside", glob_files(workspace.shared, "job-slots*"), tree.roots};
  fs::create_directories(front_end_directory(workspace.shared));
  append(confinement.writable, {workspace.directory, front_end_directory(workspace.shared)});
  if (!spec.front_end_cache.empty() && spec.code.shares_front_end) {
    fs::create_directories(spec.front_end_cache);
    confinement.writable.push_back(spec.front_end_cache);
  }
  append(confinement.writable, compiler_cache_directories(spec.launcher, spec.env));
  return confinement;
}

bool has_tried_to_write(const Confinement& confinement, const SourceTree& tree, const Workspace& workspace) {
  for (const auto& root : tree.roots) {
    if (!std::ranges::all_of(confinement.diverted_below(root), is_incidental)) return true;
  }
  // A link may have led out of the tree.
  const auto is_compiled = [](const fs::path& file) { return is_source_or_header(file) && !is_incidental(file); };
  for (const auto& file : confinement.diverted_below("/")) {
    if (is_compiled(file) && is_folder(file.parent_path()) && !watchable({file.parent_path()}).empty()) return true;
  }
  return std::ranges::any_of(workspace.runner.confined_logs(),
                             [](const fs::path& log) { return !refused_writes_in(log).empty(); });
}

// A database is diverted as soon as it is opened, and that copy would hide the user's later edits.
void forget_outdated_diversions(const Confinement& confinement) {
  for (const auto& file : confinement.diverted_below("/")) {
    if (change_time(file) > change_time(confinement.diverted(file))) fs::remove(confinement.diverted(file));
  }
}

BuildSpec in_copy(BuildSpec spec, const SourceCopy& copy, const Workspace& workspace) {
  spec.source = copy.place_of(spec.source);
  spec.copy = &copy;
  // Each stage's copy has other paths.
  spec.code.shares_front_end = false;
  if (copy.directory() != workspace.directory / "build") spec.code.source_copy = {copy.directory(), copy.tree().base};
  // The copies have other inodes, for which git would call them modified.
  spec.env.insert({{"GIT_CONFIG_COUNT", "2"},
                   {"GIT_CONFIG_KEY_0", "core.checkStat"},
                   {"GIT_CONFIG_VALUE_0", "minimal"},
                   {"GIT_CONFIG_KEY_1", "core.trustCtime"},
                   {"GIT_CONFIG_VALUE_1", "false"}});
  return spec;
}

void run_in_copy(const BuildSpec& spec, SourceTree tree, const std::string& commands, const Confinement& confinement,
                 const Workspace& workspace, const std::function<void(const BuildSpec&)>& work) {
  const std::string& name = build_system(spec.system).traits().copy_name;
  const fs::path list = workspace.shared / "prebuilt" / hash_text(spec.source.string()).substr(0, 16);
  tree.prebuilt = load_prebuilt_parts(list, tree);
  for (;;) {
    const SourceCopy copy(tree, workspace.directory / (name.empty() ? "source" : name));
    if (!copy.is_up_to_date()) {
      // A workload's watch would take the copying for its own reads.
      const Descriptor turn = wait_to_run_workloads(workspace.shared);
      workspace.runner.progress().activity("copying the source");
      if (!copy.update()) fs::remove(state_of_finished_build(workspace.directory));
    }
    workspace.runner.journal(
        fmt::format("# copy the source files of {} to {}", tree.base.string(), copy.directory().string()));
    const Findings problems =
        findings_of([&] { workspace.runner.confined(confinement, [&] { work(in_copy(spec, copy, workspace)); }); });
    const Strings missing = missing_prebuilt_parts(copy, commands, problems);
    if (missing.empty()) {
      throw_if_error(problems);
      save_prebuilt_parts(list, copy);
      return;
    }
    workspace.runner.progress().note(fmt::format("the build does not make {}, so yours is used", join_some(missing)));
    append(tree.prebuilt, missing);
    fs::remove(state_of_finished_build(workspace.directory));
  }
}

}  // namespace

Findings run_isolated(const BuildSpec& spec, const Workspace& workspace,
                      const std::function<void(const BuildSpec&)>& work) {
  const BuildSystem::Traits& system = build_system(spec.system).traits();
  std::string commands = join(spec.goals, "\n");
  for (const auto& [step, text] : spec.commands) commands += "\n" + text;
  SourceTree tree = SourceTree::of(spec.source, commands);
  tree.stores = spec.stores;
  // What another recipe has installed there may be a dependency.
  if (is_within(spec.install_prefix, tree.base) &&
      holds_only_installed_files(spec.install_prefix, owners_mark(workspace.shared.parent_path())))
    tree.prefix = spec.install_prefix;
  Confinement confinement = confinement_for(spec, tree, workspace);
  forget_outdated_diversions(confinement);
  const bool is_unconfined = confinement.means() == Means::none && !Confinement::is_lifted();
  // Later stages, and later runs, need not find it out again.
  const fs::path marker = workspace.shared / "careless" / hash_text(spec.source.string()).substr(0, 16);
  bool is_careless = is_unconfined || is_file(marker);

  const auto attempt = [&] {
    confinement.has_own_home = is_careless;
    if (!is_careless && system.copy_name.empty()) {
      BuildSpec in_place = spec;
      in_place.roots = tree.roots;
      workspace.runner.confined(confinement, [&] { work(in_place); });
      return;
    }
    run_in_copy(spec, tree, commands, confinement, workspace, work);
  };

  Findings problems = findings_of(attempt);
  const bool can_give_more =
      !is_careless && !Confinement::is_lifted() && (system.copy_name.empty() || confinement.means() == Means::refusal);
  const bool asks_for_a_copy = fs::remove(request_for_a_copy(workspace.directory)) && !is_careless;
  if (asks_for_a_copy || (can_give_more && has_tried_to_write(confinement, tree, workspace))) {
    workspace.runner.progress().note(
        "the project writes outside its build directory, so it is built from a copy of its source");
    for (const char* spoilt : {"build", "outside"}) remove_tree(workspace.directory / spoilt);
    fs::remove(state_of_finished_build(workspace.directory));
    is_careless = true;
    problems = findings_of(attempt);
    if (problems.empty()) write_file(marker, "");
  }
  throw_if_error(problems);

  Findings findings = report_stray_writes(confinement, {}, Severity::note, "the build");
  if (is_unconfined) {
    findings.push_back(
        warning(codes::unconfined,
                "this machine allows neither user namespaces nor Landlock, so only a copy of the source "
                "and another HOME keep the build from your files",
                "Use Linux 5.19 or later. To trust the project, add \"writable\": [\"/\"] to the recipe."));
  }
  return findings;
}

std::optional<PendingWork> changed_source_of(const Tree& tree) {
  const Strings changes =
      tree.origin.source_copy.empty() ? Strings{} : SourceCopy::load(tree.origin.source_copy).changes();
  if (changes.empty()) return std::nullopt;
  return PendingWork{describe_changes(changes)};
}

Findings report_stray_writes(const Confinement& confinement, const Paths& expected, Severity severity,
                             const char* what) {
  Strings names;
  for (const auto& file : confinement.diverted_below("/")) {
    const auto holds_it = [&](const fs::path& place) { return is_within(file, place); };
    if (!is_incidental(file) && !is_temporary(file) && std::ranges::none_of(expected, holds_it))
      names.push_back(short_path(file));
  }
  if (names.empty()) return {};
  return {make_finding(
      severity, codes::stray_write,
      fmt::format("{} tried to write outside the work directory, and was kept from it: {}", what, join_some(names)),
      "Nothing there was changed. If the project is meant to write there, name the place in the recipe's "
      "\"writable\".")};
}

}  // namespace pgo
