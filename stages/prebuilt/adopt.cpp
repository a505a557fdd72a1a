#include "stages/prebuilt/adopt.hpp"

#include "driver/formats/elf.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

// The directory that holds all the files, and the lib/ and share/ that go with a bin/.
fs::path common_root(const Paths& files) {
  fs::path root = files.at(0).parent_path();
  if (has({"bin", "sbin", "lib", "lib64", "libexec"}, root.filename().string())) root = root.parent_path();
  for (const auto& file : files) {
    while (!is_within(file, root)) root = root.parent_path();
  }
  return root;
}

void link_neighbours(const fs::path& directory, const fs::path& root, const fs::path& tree) {
  for (const auto& entry : list_directory(directory)) {
    const fs::path link = tree / entry.lexically_relative(root);
    if (fs::exists(fs::symlink_status(link)) || is_within(tree, entry)) continue;
    // Another name of a copied file, such as a library's soname, must lead to the copy.
    std::error_code broken;
    const fs::path real = fs::canonical(entry, broken);
    const fs::path copy = tree / real.lexically_relative(root);
    const bool is_copied = !broken && is_within(real, root) && fs::is_regular_file(fs::symlink_status(copy)) &&
                           is_within(fs::canonical(copy), tree);
    fs::create_symlink(is_copied ? copy : entry, link);
  }
}

bool is_library(const fs::path& file) {
  const std::string name = file.filename();
  return name.ends_with(".so") || contains(name, ".so.");
}

}  // namespace

Outputs adopt(const std::map<std::string, fs::path>& files, const fs::path& source, const Workspace& workspace) {
  Paths places;
  for (const auto& [target, file] : files) {
    if (!is_file(file))
      fail(codes::missing_input, file.string() + " does not exist", "Name a program or a shared library.");
    if (!is_library(file) && !is_program(file))
      fail(codes::unsuitable_binary, file.string() + " cannot be run",
           "Name a program or a shared library, or make the file executable.");
    // Keep a program's given name, since some, such as clang++ or xzcat, act by the name that they are started under.
    const fs::path real = fs::canonical(file);
    places.push_back(is_library(file) ? real : real.parent_path() / file.filename());
  }
  const fs::path root = common_root(places);
  Tree tree{fresh_directory(workspace.directory / "tree"), source, {}};
  tree.origin.build_directory = tree.directory;
  for (const auto& [target, file] : files) {
    const fs::path copy = tree.directory / places[tree.binaries.size()].lexically_relative(root);
    fs::create_directories(copy.parent_path());
    fs::copy_file(file, copy, fs::copy_options::overwrite_existing);
    workspace.runner.journal(shell_join({"install", "-D", file, copy}));
    tree.binaries.push_back({target, copy, !is_library(file)});
    tree.digest = hash_text(tree.digest + workspace.hashes.of(copy));
  }
  for (fs::path directory : places) {
    while (directory != root) link_neighbours(directory = directory.parent_path(), root, tree.directory);
  }
  return {.tree = tree};
}

}  // namespace pgo
