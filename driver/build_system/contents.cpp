#include "driver/build_system/contents.hpp"

#include "driver/tools/ninja_files.hpp"

namespace pgo {
namespace {

using Filter = std::function<bool(const fs::path&)>;

fs::path list_of(const fs::path& build) { return build.parent_path() / "contents.json"; }

// Regular files and links, without following the links.
void collect(const fs::path& directory, const Filter& skip, Paths& found) {
  for (const auto& entry : list_directory(directory)) {
    if (skip(entry)) continue;
    const fs::file_status status = fs::symlink_status(entry);
    if (fs::is_directory(status))
      collect(entry, skip, found);
    else if (fs::is_regular_file(status) || fs::is_symlink(status))
      found.push_back(entry);
  }
}

Paths entries_below(const fs::path& directory, const Filter& skip) {
  Paths found;
  collect(directory, skip, found);
  return found;
}

bool is_download(const fs::path& path) {
  return path.parent_path().filename() == "_deps" &&
         (path.string().ends_with("-src") || path.string().ends_with("-subbuild"));
}

bool is_object_directory(const fs::path& path) {
  return path.extension() == ".dir" && path.parent_path().filename() == "CMakeFiles";
}

std::string state_of_link(const fs::path& link, const fs::path& build, Observations& linked, FileHashes& hashes) {
  std::string state = fs::read_symlink(link);
  const fs::path target = resolve(link.parent_path(), state);
  // A link to the whole source tree says nothing about which of its files count. A workload is watched for that.
  if (is_within(target, build) || is_within(build, target) || is_file(target / "CMakeLists.txt")) return state;
  linked.add(Observations::Kind::glob, target, hashes);
  for (const auto& file : glob_files("/", target, holds_no_inputs)) {
    linked.add(Observations::Kind::file, file, hashes);
    state += file.string() + hashes.of(file);
  }
  return state;
}

}  // namespace

bool is_build_machinery(const fs::path& path) {
  static const Strings names{"CMakeFiles",  ".cmake",         ".ninja_deps",           ".ninja_log", ".git",
                             "build.ninja", "CMakeCache.txt", "compile_commands.json", ".ninja_lock"};
  return has(names, path.filename().string());
}

Contents list_contents(const fs::path& build, FileHashes& hashes) {
  Paths entries = entries_below(build, is_build_machinery);
  write_file(list_of(build), Json(entries).dump());
  // CMakeFiles/Export is the only part of CMakeFiles that an install copies.
  append(entries, glob_files(build, "CMakeFiles/Export"));
  Contents contents;
  std::string all;
  for (const auto& entry : entries) {
    const bool is_link = fs::is_symlink(entry);
    // Install scripts stay out of the digest: only an install reads them, and they change with the prefix.
    if (entry.filename() == "cmake_install.cmake")
      contents.install_scripts.push_back(entry);
    else
      all += entry.string() + (is_link ? state_of_link(entry, build, contents.linked, hashes) : hashes.of(entry));
    if (!is_link) contents.files.push_back(entry);
  }
  contents.digest = hash_text(all);
  return contents;
}

bool remove_leftovers(const fs::path& build) {
  // After a build that did not finish, its own files cannot be told from leftovers.
  if (!is_file(list_of(build))) return true;
  const Paths listed = load_json(list_of(build)).paths();
  std::set<fs::path> missing(listed.begin(), listed.end());
  for (const auto& entry : entries_below(build, is_build_machinery)) {
    if (missing.erase(entry) == 0) fs::remove(entry);
  }
  fs::remove(list_of(build));
  return missing.empty() && !listed.empty();
}

RemovedFiles remove_all_but_objects(const fs::path& build) {
  const std::set<std::string> built = ninja::built_outputs(build);
  const auto stays = [&](const fs::path& path) {
    return is_object_directory(path) || is_download(path) || (built.contains(path) && !is_folder(path)) ||
           path == build / ".ninja_log" || path == build / ".ninja_deps";
  };
  // Hashing the libraries of a sub-build would take long, and only sources and headers gain by their old times.
  constexpr uintmax_t largest_source = uintmax_t{16} << 20U;
  RemovedFiles removed;
  for (const auto& file : entries_below(build, stays)) {
    if (!fs::is_symlink(file) && fs::file_size(file) <= largest_source)
      removed[file] = {hash_file(file), fs::last_write_time(file)};
    fs::remove(file);
    // Remove empty directories too: a project may test whether one exists, and git clones only into an empty one.
    std::error_code not_empty;
    for (fs::path parent = file.parent_path(); parent != build && fs::remove(parent, not_empty);)
      parent = parent.parent_path();
  }
  return removed;
}

void reconcile_after_configure(const fs::path& build, const RemovedFiles& removed) {
  for (const auto& [file, before] : removed) {
    if (!fs::is_symlink(file) && is_file(file) && hash_file(file) == before.hash)
      fs::last_write_time(file, before.time);
  }
  std::set<std::string> to_forget = ninja::built_outputs(build);
  std::set<std::string> to_remove = to_forget;
  for (const auto& edge : ninja::read_edges(build)) {
    for (const auto& output : edge.outputs) {
      if (edge.compiles_c_family()) to_forget.erase(output);
      if (!edge.links() && !edge.is_phony()) to_remove.erase(output);
    }
  }
  for (const auto& output : to_remove) {
    if (is_within(output, build) && !is_folder(output)) fs::remove(output);
  }
  ninja::forget_outputs(build, to_forget);
}

}  // namespace pgo
