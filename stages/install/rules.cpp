#include "stages/install/rules.hpp"

#include <sys/stat.h>

#include "driver/build_system/isolation.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/tools/prefix.hpp"
#include "driver/util/resources.hpp"

namespace pgo {
namespace {

// A rule that skips a file which is there already would otherwise miss it in every install but the first.
void hide_earlier_install(const Confinement& confinement, const fs::path& prefix) {
  for (const auto& file : files_installed_in(prefix)) {
    fs::create_directories(confinement.diverted(file).parent_path());
    // To an overlay, this device stands for a file that was removed.
    mknod(confinement.diverted(file).c_str(), S_IFCHR, 0);
  }
}

// A rule that forgets DESTDIR then finds the staged files, and writes among them. The link hides all that is in the
// prefix, so nothing but the driver's own files may be there.
bool lead_prefix_to_staging(const Confinement& confinement, const StagingArea& area, const fs::path& prefix,
                            Runner& runner) {
  if (is_within(area.top, prefix) || !holds_only_installed_files(prefix)) return false;
  fs::create_directories(confinement.diverted(prefix).parent_path());
  fs::create_symlink(area.root(), confinement.diverted(prefix));
  // Not every place has an overlay.
  if (runner.inspect("prefix", {.argv = {"test", "-L", prefix}, .confinement = confinement}).exit.ok()) return true;
  fs::remove(confinement.diverted(prefix));
  return false;
}

void stage_diverted_files(const Confinement& confinement, const StagingArea& area, const fs::path& prefix,
                          Runner& runner) {
  std::error_code none_diverted;
  for (const auto& from : Paths(fs::recursive_directory_iterator(confinement.diverted(prefix), none_diverted), {})) {
    const fs::path to = area.root() / from.lexically_relative(confinement.diverted(prefix));
    if (fs::is_directory(fs::symlink_status(from)) && !fs::is_empty(from)) continue;
    if (fs::is_character_file(fs::symlink_status(from)) || fs::exists(fs::symlink_status(to))) continue;
    fs::create_directories(to.parent_path());
    fs::copy(from, to, fs::copy_options::copy_symlinks);
    runner.journal(fmt::format("# take {} from the prefix", to.string()));
  }
}

// Commands that install the tree can write to the workspace and to the tree's own stage.
Confinement confinement_to_install(const Tree& tree, const Workspace& workspace) {
  // A rule may link again, and then waits for a job slot.
  Paths writable = glob_files(workspace.shared, "job-slots*");
  append(writable, {workspace.directory, tree.origin.build_directory.parent_path()});
  return {fresh_directory(workspace.directory / "outside"), writable, {tree.source}, true};
}

}  // namespace

fs::path likely_prefix_of(const Paths& files) {
  for (const char* usual : {"/bin/", "/sbin/", "/games/", "/lib/", "/lib64/"}) {
    for (const std::string file : files) {
      if (contains(file, usual)) return file.substr(0, file.rfind(usual) + 1);
    }
  }
  return {};
}

Findings run_install_rules(const Tree& tree, StagingArea area, const Workspace& workspace) {
  const Confinement confinement = confinement_to_install(tree, workspace);
  if (confinement.means() == Confinement::Means::none && !Confinement::is_lifted()) {
    return {make_finding(area.components.empty() ? Severity::warning : Severity::error, codes::unconfined,
                         "the project's install rules were not run, as this machine cannot confine them; only the "
                         "optimized files are installed",
                         R"(Use Linux 5.19 or later. To trust the project, add "writable": ["/"] to the recipe.)")};
  }
  const fs::path prefix = fs::weakly_canonical(area.prefix);
  const bool diverts = confinement.means() == Confinement::Means::diversion;
  area.stands_for_the_prefix = diverts && lead_prefix_to_staging(confinement, area, prefix, workspace.runner);
  if (diverts && !area.stands_for_the_prefix) hide_earlier_install(confinement, prefix);
  Runner& runner = workspace.runner;
  const size_t earlier_logs = runner.confined_logs().size();
  runner.confined(confinement, [&] { build_system(tree.origin.system).install(tree, area, runner); });
  // A rule may have put a directory in the link's place.
  if (fs::is_symlink(confinement.diverted(prefix))) fs::remove(confinement.diverted(prefix));
  stage_diverted_files(confinement, area, prefix, runner);
  // Rules that know neither DESTDIR nor the prefix have a place of their own.
  Paths staged_places{prefix};
  if (const fs::path own = likely_prefix_of(confinement.diverted_below("/"));
      !own.empty() && files_below(area.top).empty())
    stage_diverted_files(confinement, area, staged_places.emplace_back(resolve("/", own)), runner);
  // A rule may write DESTDIR into scripts, .pc files and links.
  replace_in_text_files(area.top, area.top, "");
  // Or a tool, by the path of its wrapper.
  replace_in_text_files(area.top, tree.origin.build_directory.parent_path() / "bin/", "");
  for (const auto& [name, path] :
       load_json(redirections_file(tree.origin.build_directory.parent_path())).text_members())
    replace_in_text_files(area.top, name, path);

  Findings findings = report_stray_writes(confinement, staged_places, Severity::warning, "an install rule");
  Strings refused;
  for (const auto& log : runner.confined_logs() | std::views::drop(earlier_logs))
    append(refused, refused_writes_in(log));
  if (!refused.empty()) {
    findings.push_back(warning(
        codes::stray_write, "an install rule could not write outside the staging area: " + shorten(refused[0], 300),
        "The tree lacks what that line was to install. Have the rule put DESTDIR in front of the path."));
  }
  remove_tree(confinement.directory);
  return findings;
}

fs::path make_packages(const std::string& generator, const Tree& tree, const StagedTree& staged,
                       const Workspace& workspace) {
  workspace.runner.progress().activity("packaging");
  const fs::path script = workspace.directory / "swap-in.cmake";
  const fs::path configuration = workspace.directory / "CPackConfig.cmake";
  write_file(script, embedded_files().at("caches/swap-in.cmake"));
  write_file(
      configuration,
      fmt::format(
          "include({})\nlist(APPEND CPACK_PRE_BUILD_SCRIPTS {})\nset(CPACK_PGO_DRIVER_ROOT {})\n"
          "set(CPACK_PGO_DRIVER_FILES {})\nset(CPACK_PGO_DRIVER_STRIP {})\n",
          cmake::quote((tree.origin.build_directory / "CPackConfig.cmake").string()), cmake::quote(script.string()),
          cmake::quote(staged.root.string()), cmake::quote(join({staged.changed.begin(), staged.changed.end()}, ";")),
          cmake::quote(workspace.toolchain != nullptr ? workspace.toolchain->tool("llvm-strip").string() : "strip")));
  const Confinement confinement = confinement_to_install(tree, workspace);
  if (confinement.means() == Confinement::Means::none && !Confinement::is_lifted())
    fail(codes::unconfined, "CPack runs the project's install rules, which this machine cannot confine",
         R"(To trust the project, add "writable": ["/"] to the recipe.)");
  fs::path directory = fresh_directory(workspace.directory / "packages");
  workspace.runner.require("package", {.argv = {"cpack", "-G", generator, "--config", configuration, "-B", directory},
                                       .env = clean_environment(),
                                       .cwd = workspace.directory,
                                       .confinement = confinement});
  remove_tree(directory / "_CPack_Packages");
  if (list_directory(directory).empty())
    fail(codes::tool_failed, "CPack succeeded, and made no package",
         fmt::format("Its log is in {}.", (workspace.directory / "logs").string()));
  return directory;
}

}  // namespace pgo
