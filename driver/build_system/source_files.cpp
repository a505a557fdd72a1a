#include "driver/build_system/source_files.hpp"

#include "driver/model/observations.hpp"
#include "driver/tools/cmake_project.hpp"
#include "driver/tools/git.hpp"

namespace pgo {
namespace {

bool is_build_product(const fs::path& file) {
  static const Strings endings{".o", ".a", ".lo", ".la", ".gch", ".gcda", ".gcno"};
  const std::string name = file.filename();
  return has(endings, file.extension().string()) || name == "config.status" || name == "config.cache" ||
         (is_file(file) && read_file(file, 4) == "\177ELF");
}

bool holds_build_products(const fs::path& directory) {
  return holds_no_inputs(directory) || has({".libs", ".deps", "autom4te.cache"}, directory.filename().string()) ||
         is_file(directory / "CMakeCache.txt") || is_folder(directory / "meson-private");
}

}  // namespace

SourceFiles list_source_files(const fs::path& source, FileHashes& hashes) {
  const Strings listed = git::tracked_files(source);
  const std::set tracked(listed.begin(), listed.end());
  SourceFiles files;
  for (auto entry = fs::recursive_directory_iterator(source, fs::directory_options::skip_permission_denied);
       entry != fs::end(entry); ++entry) {
    const fs::path& path = entry->path();
    const std::string name = path.lexically_relative(source);
    if (!entry->is_symlink() && entry->is_directory()) {
      if (holds_build_products(path)) entry.disable_recursion_pending();
    } else if (tracked.contains(name) || (!is_build_product(path) && name != ".git")) {
      if (entry->is_symlink())
        files[name] = fs::read_symlink(path).string() + hashes.of(path);
      else if (entry->is_regular_file())
        files[name] = hashes.of(path);
    }
  }
  return files;
}

void copy_source_file(const fs::path& source, const std::string& name, const fs::path& copy) {
  const fs::path from = source / name;
  const fs::path to = copy / name;
  fs::create_directories(to.parent_path());
  fs::remove(to);
  if (fs::is_symlink(from)) {
    const fs::path target = resolve(from.parent_path(), fs::read_symlink(from));
    fs::create_symlink(is_within(target, source) ? target.lexically_relative(from.parent_path()) : target, to);
    return;
  }
  fs::copy_file(from, to);
  fs::permissions(to, fs::perms::owner_write, fs::perm_options::add);
  fs::last_write_time(to, fs::last_write_time(from));
}

bool is_source_or_header(const fs::path& file) { return cmake::is_c_family_source(file) || cmake::is_header(file); }

}  // namespace pgo
