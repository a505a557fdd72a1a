// Reading, writing and finding files. Failures throw std::system_error, naming the path.
#pragma once

#include <filesystem>
#include <functional>
#include <utility>

#include "driver/util/text.hpp"

namespace pgo {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

[[noreturn]] void throw_errno(std::string_view action, const fs::path& path = {});

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(const fs::path& path, int flags);
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();
  int get() const { return fd_; }

 private:
  int fd_ = -1;
};

std::string read_file(const fs::path& path, size_t limit = SIZE_MAX);
// Empty if the file is missing.
std::string read_tail(const fs::path& path, size_t limit);
inline std::string read_if_exists(const fs::path& path) { return read_tail(path, SIZE_MAX); }
// These two stream: memory does not grow with the file.
void for_each_block(const fs::path& path, const std::function<void(std::string_view)>& visit);
// Returns whether the last line was complete. Lines are cut at 1 MiB, and lose their CR.
bool for_each_line(const fs::path& path, const std::function<void(std::string_view)>& visit);

// Returns an unused name beside `path`. New contents are written there first, and then renamed to `path`.
fs::path temporary_name_for(const fs::path& path);
bool is_temporary_name(const fs::path& path);

// A file that appears under its name only once it is whole and on disk.
class AtomicFile {
 public:
  explicit AtomicFile(fs::path path);
  ~AtomicFile();
  void write(std::string_view text);
  // For a header that is known only at the end. Only `commit` may follow.
  void overwrite_start(std::string_view text);
  void commit();

 private:
  fs::path path_;
  fs::path temporary_;
  Descriptor fd_;
  std::string buffer_;
};

void write_file(const fs::path& path, std::string_view text);
// Keeps the time stamp of a file that already holds `text`. Returns whether it wrote.
bool write_if_changed(const fs::path& path, std::string_view text);
void append_file(const fs::path& path, std::string_view text);
void sync_file(const fs::path& path);
// `path` is for the error message.
void write_all(int fd, std::string_view text, const fs::path& path);

// Absolute, without "." or a trailing slash.
fs::path resolve(const fs::path& base, const fs::path& path);
bool is_within(const fs::path& path, const fs::path& directory);
// For messages: relative to the current directory, if it is below that.
std::string short_path(const fs::path& path);
void append(Paths& list, const Paths& more);
// When the file, or the link that leads to it, last changed in any way, in nanoseconds; 0 if it is missing.
// Unlike the time of modification, no program can set this back.
int64_t change_time(const fs::path& path);
// These are false, not errors, for text that cannot be a path.
bool is_file(const fs::path& path);
bool is_folder(const fs::path& path);
bool is_program(const fs::path& path);
bool is_compiled_program(const fs::path& path);
// Whether files can be created in the directory. If it does not exist, its nearest existing parent is tested.
bool can_write_in(const fs::path& directory);
std::optional<fs::path> find_program(std::string_view name, std::string_view search_path);
std::optional<fs::path> find_program(std::string_view name);
fs::path own_executable();

// Sorted; empty if the directory is missing.
Paths list_directory(const fs::path& directory);
// The regular files below a directory, sorted. `skip` prunes directories.
Paths files_below(const fs::path& directory, const std::function<bool(const fs::path&)>& skip = {});
// The files that match `pattern` under `base`. "**" spans directories; a matching directory stands for its files.
Paths glob_files(const fs::path& base, const fs::path& pattern, const std::function<bool(const fs::path&)>& skip = {});
// In all of them below the directory, and in the targets of links.
void replace_in_text_files(const fs::path& directory, const std::string& from, const std::string& to);

// Also removes what a workload left read-only.
void remove_tree(const fs::path& path);
fs::path fresh_directory(const fs::path& path);

class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace pgo
