#include "driver/export/plain_build.hpp"

#include "driver/build_system/build_system.hpp"
#include "driver/build_system/source_copy.hpp"
#include "driver/export/export.hpp"
#include "driver/formats/elf.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/tools/compiler_cache.hpp"
#include "driver/tools/log_excerpt.hpp"
#include "driver/tools/objcopy.hpp"

namespace pgo {
namespace {

// Returns the source directory in the copy.
fs::path copy_what_git_would_commit(const fs::path& source, const fs::path& export_directory, const fs::path& to) {
  const SourceCopy copy(SourceTree::of(source), to);
  copy.update();
  if (!copy.tree().repository.empty()) {
    for (const auto& name : copy.tree().possible_products()) remove_tree(to / name);
  }
  if (!is_within(export_directory, checkout_of(source)))
    fs::copy(export_directory, copy.place_of(source) / export_directory.filename(),
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  return copy.place_of(source);
}

// Projects put their binaries where they like, so each is looked for by its name and the end of its path.
fs::path counterpart_of(const fs::path& binary, const Paths& files) {
  const auto likeness = [&](const fs::path& file) {
    const std::string& a = file.native();
    const std::string& b = binary.native();
    return file.filename() == binary.filename() && read_elf(file)
               ? std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin()
               : 0;
  };
  const auto best = std::ranges::max_element(files, {}, likeness);
  return best == files.end() || likeness(*best) == 0 ? fs::path() : *best;
}

// Many build systems leave it to the install that a program finds its libraries.
void lead_to_each_other(const Tree& tree, const std::map<std::string, fs::path>& files, Runner& runner) {
  for (const auto& [target, file] : files) {
    Strings entries;
    for (const auto& library : tree.binaries) {
      if (library.executable || library.target == target || !files.contains(library.target)) continue;
      add_once(entries, "$ORIGIN" / files.at(library.target).parent_path().lexically_relative(file.parent_path()));
    }
    if (!entries.empty())
      set_run_path(file, join(concatenated({entries, {require_elf(file).run_path.value_or("$ORIGIN")}}), ":"), runner);
  }
}

Command command_of(const VariantRequest& variant, const fs::path& source, const fs::path& directory, int jobs) {
  const Tree& tree = variant.tree;
  Command command{{"sh", "-ec", tree.origin.optimization.command_with_options}, clean_environment(), source};
  overlay(command.env,
          {{"PGO_EXPORT", directory}, {"PGO_EXPORT_REQUIRE", "ON"}, {"MAKEFLAGS", fmt::format("-j{}", jobs)}});
  if (build_system(tree.origin.system).traits().includes_export)
    overlay(command.env, {{"CC", variant.toolchain.cc()}, {"CXX", variant.toolchain.cxx()}});
  else
    command.argv = concatenated({{"sh", directory / "with-profile", "--with", variant.toolchain.cc()}, command.argv});
  return command;
}

}  // namespace

std::map<std::string, fs::path> build_plainly(const VariantRequest& variant, const fs::path& export_directory,
                                              const fs::path& place, Runner& runner) {
  const Tree& tree = variant.tree;
  if (tree.origin.optimization.command_with_options.empty())
    fail(codes::missing_input, "an earlier release made this build, and did not note its commands",
         "Run the recipe again.");
  runner.progress().activity("building a clean copy with the export");
  const fs::path copy = place / "copy";
  const fs::path source = copy_what_git_would_commit(tree.source, export_directory, copy);
  const Command command =
      command_of(variant, source, source / place_in_source(export_directory, tree.source), runner.jobs());
  Paths writable = compiler_cache_directories({}, {});
  writable.push_back(place);
  runner.confined({place / "outside", writable}, [&] {
    const ToolRun run = runner.run("build", command);
    if (run.exit.ok()) return;
    const bool has_fallen_back = !log_lines_with(run.log, {" is built without the profile"}, 1).empty();
    throw Failure(run.diagnose(
        error(codes::build_failed, "a clean copy of the source does not build with the export",
              has_fallen_back
                  ? R"(Plain builds do without the profile there. List the file in "exclude": {"profile": [...]}.)"
                  : "The copy has only what git would commit. If git ignores the export or a source file, add it.")));
  });
  if (!tree.origin.static_libraries.empty()) return {};

  std::map<std::string, fs::path> files;
  const Paths built = files_below(copy, [](const fs::path& directory) { return directory.filename() == ".git"; });
  for (const auto& binary : tree.binaries) {
    fs::path file = counterpart_of(binary.file, built);
    // A trainer, or a test program that the usual build leaves out, only runs what is timed.
    if (file.empty() && (binary.is_trainer || !binary.optimized))
      fs::copy_file(binary.file, file = copy / binary.file.filename());
    if (file.empty())
      fail(codes::build_failed, fmt::format("a plain build does not make {}", binary.file.filename().string()),
           "Name its goal in the recipe's \"goals\".");
    files[binary.target] = file;
  }
  lead_to_each_other(tree, files, runner);
  return files;
}

}  // namespace pgo
