#include "driver/build_system/contents.hpp"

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

// Without the user's own files, and without what only serves to build.
Paths products_in(const fs::path& build, const SourceCopy* copy) {
  static const Strings intermediate{".o",    ".lo",        ".d",   ".dwo", ".gcno", ".gcid",
                                    ".gcda", ".functions", ".log", ".trs", ".gch",  ".pch"};
  return entries_below(build, [&](const fs::path& path) {
    if (copy == nullptr || copy->directory() != build) return is_build_machinery(path) || path.extension() == ".p";
    const SourceEntry* entry = copy->find(path);
    if (entry != nullptr) return entry->type == SourceEntry::Type::file || entry->type == SourceEntry::Type::link;
    return is_build_machinery(path) || has(intermediate, path.extension().string());
  });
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

Paths entries_below(const fs::path& directory, const Filter& skip) {
  Paths found;
  collect(directory, skip, found);
  return found;
}

bool is_build_machinery(const fs::path& path) {
  static const Strings names{"CMakeFiles",    ".cmake",         ".ninja_deps",           ".ninja_log",  ".git",
                             "build.ninja",   "CMakeCache.txt", "compile_commands.json", ".ninja_lock", "meson-logs",
                             "meson-private", ".deps",          "autom4te.cache"};
  return has(names, path.filename().string());
}

Paths products_of(const Tree& tree) {
  const SourceCopy copy = SourceCopy::load(tree.origin.source_copy);
  Paths files = products_in(tree.origin.build_directory, &copy);
  std::erase_if(files, [](const fs::path& file) { return !is_file(file); });
  return files;
}

Contents list_contents(const fs::path& build, const SourceCopy* copy, FileHashes& hashes) {
  Paths entries = products_in(build, copy);
  write_file(list_of(build), Json(entries).dump());
  // CMakeFiles/Export is the only part of CMakeFiles that an install copies.
  append(entries, glob_files(build, "CMakeFiles/Export"));
  Contents contents;
  std::string outline;
  std::string all;
  for (const auto& entry : entries) {
    outline += entry.string();
    if (fs::is_symlink(entry)) {
      outline += state_of_link(entry, build, contents.linked, hashes);
      continue;
    }
    contents.files.push_back(entry);
    // Install scripts stay out of the digest: only an install reads them, and they change with the prefix.
    if (entry.filename() == "cmake_install.cmake")
      contents.install_scripts.push_back(entry);
    else
      all += hashes.of(entry);
  }
  // A mirror links to each copied file, and so must learn of a new one. The top directory also gathers logs.
  if (copy != nullptr && copy->directory() == build) {
    for (const auto& entry : copy->entries())
      all += contains(entry.name, "/") && !copy->tree().is_installed(entry.name) ? entry.name : "";
  }
  contents.outline = hash_text(outline);
  contents.digest = hash_text(contents.outline + all);
  return contents;
}

bool remove_leftovers(const fs::path& build, const SourceCopy* copy) {
  // After a build that did not finish, its own files cannot be told from leftovers.
  if (!is_file(list_of(build))) return true;
  const Paths listed = load_json(list_of(build)).paths();
  std::set<fs::path> missing(listed.begin(), listed.end());
  for (const auto& entry : products_in(build, copy)) {
    if (missing.erase(entry) == 0 && (copy == nullptr || copy->find(entry) == nullptr)) fs::remove(entry);
  }
  fs::remove(list_of(build));
  return missing.empty() && !listed.empty();
}

}  // namespace pgo
