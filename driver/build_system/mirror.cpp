#include "driver/build_system/mirror.hpp"

#include "driver/build_system/contents.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

constexpr size_t largest_copied_file = size_t{1} << 16U;

void mirror_file(const fs::path& file, const fs::path& copy, const fs::path& from, const fs::path& to) {
  if (read_file(file, 4) == "\177ELF") {
    // Through a symbolic link, $ORIGIN would still be the original's directory.
    std::error_code cannot_link;
    fs::create_hard_link(file, copy, cannot_link);
    if (cannot_link) fs::copy_file(file, copy);
  } else if (fs::file_size(file) > largest_copied_file && file.extension() != ".cmake") {
    fs::create_symlink(file, copy);
  } else {
    // Test lists and wrapper scripts name the build directory.
    const std::string text = read_file(file);
    append_file(copy, contains(text, {"\0", 1}) ? text : replace_all(text, from.string(), to.string()));
    fs::permissions(copy, fs::status(file).permissions());
    fs::last_write_time(copy, fs::last_write_time(file));
  }
}

// `from` and `to` are the tops of the two trees.
void mirror_directory(const fs::path& directory, const fs::path& from, const fs::path& to, const SourceCopy& sources) {
  throw_if_interrupted();
  for (const auto& entry : list_directory(directory)) {
    // Make includes what is in .deps.
    if (is_build_machinery(entry) && entry.filename() != ".deps") continue;
    const fs::path copy = to / entry.lexically_relative(from);
    const fs::file_status status = fs::symlink_status(entry);
    if (fs::is_symlink(status)) {
      const fs::path target = fs::read_symlink(entry);
      const bool stays_inside = is_within(resolve(directory, target), from);
      const fs::path inside = target.is_absolute() ? to / target.lexically_relative(from) : target;
      fs::create_symlink(stays_inside ? inside : resolve(directory, target), copy);
    } else if (fs::is_directory(status)) {
      fs::create_directory(copy);
      mirror_directory(entry, from, to, sources);
    } else if (const SourceEntry* copied = sources.find(entry);
               copied != nullptr && copied->type == SourceEntry::Type::file) {
      // It then follows the user's edits.
      fs::create_symlink(entry, copy);
    } else if (fs::is_regular_file(status)) {
      mirror_file(entry, copy, from, to);
    }
  }
}

}  // namespace

Tree make_mirror(const Tree& original, const fs::path& directory, Runner& runner) {
  fresh_directory(directory);
  // What is copied is covered by the original's digest.
  runner.progress().unwatched([&] {
    mirror_directory(original.directory, original.directory, directory, SourceCopy::load(original.directory));
  });
  runner.journal(fmt::format("rm -rf {0} && mkdir -p {0} && cp -a {1}/. {0}", shell_quote(directory.string()),
                             shell_quote(original.directory.string())));
  return original.moved_to(directory);
}

Paths own_files_of(const Tree& mirror) {
  Paths files = files_below(mirror.directory);
  std::erase_if(files, [](const fs::path& file) { return fs::is_symlink(file); });
  return files;
}

}  // namespace pgo
