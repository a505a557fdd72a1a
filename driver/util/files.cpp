#include "driver/util/files.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <random>

namespace pgo {
namespace {

constexpr size_t block_size = size_t{1} << 16U;
constexpr size_t longest_line = size_t{1} << 20U;
constexpr std::string_view temporary_ending = ".pgo-driver.partial";

void read_blocks(int fd, const fs::path& path, size_t limit, const std::function<void(std::string_view)>& visit) {
  std::string block(block_size, '\0');
  while (limit > 0) {
    const ssize_t size = ::read(fd, block.data(), std::min(limit, block.size()));
    if (size == 0) return;
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) throw_errno("cannot read", path);
    visit({block.data(), static_cast<size_t>(size)});
    limit -= static_cast<size_t>(size);
  }
}

void collect_matches(const fs::path& at, fs::path::iterator part, const fs::path::iterator& end,
                     const std::function<bool(const fs::path&)>& skip, Paths& found) {
  if (part == end) {
    if (is_file(at)) found.push_back(at.lexically_normal());
    for (const auto& file : files_below(at, skip)) found.push_back(file.lexically_normal());
    return;
  }
  const std::string name = part->string();
  const auto rest = std::next(part);
  if (name.find_first_of("*?[") == std::string::npos || is_file(at / name) || is_folder(at / name)) {
    collect_matches(at / name, rest, end, skip, found);
    return;
  }
  if (name == "**") collect_matches(at, rest, end, skip, found);
  for (const auto& entry : list_directory(at)) {
    if (skip && is_folder(entry) && skip(entry)) continue;
    if (fnmatch(name.c_str(), entry.filename().c_str(), FNM_PERIOD) != 0) continue;
    if (name != "**")
      collect_matches(entry, rest, end, skip, found);
    else if (fs::is_directory(fs::symlink_status(entry)))
      collect_matches(entry, part, end, skip, found);
  }
}

// An entry knows its type from the listing, which saves asking for each file.
std::vector<fs::directory_entry> entries_of(const fs::path& directory) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator it(directory, error), end; !error && it != end; it.increment(error))
    entries.push_back(*it);
  // The entries differ only in their last part, and comparing text is much faster than comparing paths.
  std::ranges::sort(entries, {}, [](const auto& entry) -> const std::string& { return entry.path().native(); });
  return entries;
}

void collect_files(const fs::path& directory, const std::function<bool(const fs::path&)>& skip, Paths& files) {
  std::error_code error;
  for (const auto& entry : entries_of(directory)) {
    if (entry.is_regular_file(error))
      files.push_back(entry.path());
    else if (!entry.is_symlink(error) && entry.is_directory(error) && !(skip && skip(entry.path())))
      collect_files(entry.path(), skip, files);
  }
}

}  // namespace

void throw_errno(std::string_view action, const fs::path& path) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(),
                          std::string(trim(fmt::format("{} {}", action, path.string()))));
}

Descriptor::Descriptor(const fs::path& path, int flags) : fd_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (fd_ < 0) throw_errno("cannot open", path);
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

std::string read_file(const fs::path& path, size_t limit) {
  std::string text;
  read_blocks(Descriptor(path, O_RDONLY).get(), path, limit, [&](std::string_view block) { text += block; });
  return text;
}

std::string read_tail(const fs::path& path, size_t limit) {
  std::string text;
  if (!is_file(path)) return text;
  const Descriptor fd(path, O_RDONLY);
  if (fs::file_size(path) > limit) ::lseek(fd.get(), -static_cast<off_t>(limit), SEEK_END);
  read_blocks(fd.get(), path, limit, [&](std::string_view block) { text += block; });
  return text;
}

void for_each_block(const fs::path& path, const std::function<void(std::string_view)>& visit) {
  read_blocks(Descriptor(path, O_RDONLY).get(), path, SIZE_MAX, visit);
}

bool for_each_line(const fs::path& path, const std::function<void(std::string_view)>& visit) {
  std::string pending;
  const auto keep = [&](std::string_view part) { pending += part.substr(0, longest_line - pending.size()); };
  const auto emit = [&](std::string_view line) {
    visit(line.ends_with('\r') ? line.substr(0, line.size() - 1) : line);
  };
  for_each_block(path, [&](std::string_view block) {
    for (size_t end = block.find('\n'); end != std::string_view::npos; end = block.find('\n')) {
      if (pending.empty()) {
        emit(block.substr(0, end));
      } else {
        keep(block.substr(0, end));
        emit(pending);
        pending.clear();
      }
      block.remove_prefix(end + 1);
    }
    keep(block);
  });
  if (!pending.empty()) emit(pending);
  return pending.empty();
}

// Containers that share a directory can have the same process id, so the name is random.
fs::path temporary_name_for(const fs::path& path) {
  std::random_device random;
  return fmt::format("{}.{:08x}{:08x}{}", path.string(), random(), random(), temporary_ending);
}

bool is_temporary_name(const fs::path& path) { return path.string().ends_with(temporary_ending); }

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)), temporary_(temporary_name_for(path_)) {
  if (path_.has_parent_path()) fs::create_directories(path_.parent_path());
  fd_ = Descriptor(temporary_, O_WRONLY | O_CREAT | O_TRUNC);
}

AtomicFile::~AtomicFile() { ::unlink(temporary_.c_str()); }

void AtomicFile::write(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() >= block_size) write_all(fd_.get(), std::exchange(buffer_, {}), path_);
}

void AtomicFile::overwrite_start(std::string_view text) {
  write_all(fd_.get(), std::exchange(buffer_, text), path_);
  ::lseek(fd_.get(), 0, SEEK_SET);
}

void AtomicFile::commit() {
  write_all(fd_.get(), std::exchange(buffer_, {}), path_);
  if (::fdatasync(fd_.get()) != 0) throw_errno("cannot write", path_);
  fs::rename(temporary_, path_);
  // The new name survives a power cut only once the directory is on disk. Some file systems cannot promise that.
  const Descriptor directory(::open(fs::absolute(path_).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  ::fsync(directory.get());
}

void write_all(int fd, std::string_view text, const fs::path& path) {
  while (!text.empty()) {
    const ssize_t size = ::write(fd, text.data(), text.size());
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) throw_errno("cannot write", path);
    text.remove_prefix(static_cast<size_t>(size));
  }
}

void write_file(const fs::path& path, std::string_view text) {
  AtomicFile file(path);
  file.write(text);
  file.commit();
}

bool write_if_changed(const fs::path& path, std::string_view text) {
  if (is_file(path) && read_file(path) == text) return false;
  write_file(path, text);
  return true;
}

void append_file(const fs::path& path, std::string_view text) {
  write_all(Descriptor(path, O_WRONLY | O_CREAT | O_APPEND).get(), text, path);
}

void sync_file(const fs::path& path) {
  if (::fdatasync(Descriptor(path, O_RDONLY).get()) != 0) throw_errno("cannot write", path);
}

fs::path resolve(const fs::path& base, const fs::path& path) {
  const fs::path full = fs::absolute(base / path).lexically_normal();
  return full.has_filename() ? full : full.parent_path();
}

void append(Paths& list, const Paths& more) { list.insert(list.end(), more.begin(), more.end()); }

int64_t change_time(const fs::path& path) {
  int64_t latest = 0;
  for (const auto query : {::stat, ::lstat}) {
    struct stat info{};
    if (query(path.c_str(), &info) == 0)
      latest = std::max(latest, (info.st_ctim.tv_sec * 1'000'000'000) + info.st_ctim.tv_nsec);
  }
  return latest;
}

bool is_within(const fs::path& path, const fs::path& directory) {
  const fs::path relative = path.lexically_relative(directory);
  return !relative.empty() && *relative.begin() != "..";
}

std::string short_path(const fs::path& path) {
  const fs::path here = fs::current_path();
  return is_within(path, here) && here != "/" ? path.lexically_relative(here) : path;
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_program(const fs::path& path) { return is_file(path) && ::access(path.c_str(), X_OK) == 0; }

bool is_compiled_program(const fs::path& path) {
  return is_program(path) && access(path.c_str(), R_OK) == 0 && read_file(path, 4) == "\177ELF";
}

bool can_write_in(const fs::path& directory) {
  fs::path existing = directory;
  while (::access(existing.c_str(), F_OK) != 0 && existing.has_relative_path()) existing = existing.parent_path();
  return is_folder(existing) && ::access(existing.c_str(), W_OK) == 0;
}

std::optional<fs::path> find_program(std::string_view name, std::string_view search_path) {
  for (const auto directory : split(search_path, ':')) {
    const fs::path candidate = fs::path(directory) / name;
    if (is_program(candidate)) return fs::absolute(candidate);
  }
  return std::nullopt;
}

std::optional<fs::path> find_program(std::string_view name) {
  const char* path = std::getenv("PATH");
  return find_program(name, path != nullptr ? path : "/usr/bin:/bin");
}

fs::path own_executable() { return fs::read_symlink("/proc/self/exe"); }

Paths list_directory(const fs::path& directory) {
  const auto entries = entries_of(directory);
  return {entries.begin(), entries.end()};
}

Paths files_below(const fs::path& directory, const std::function<bool(const fs::path&)>& skip) {
  Paths files;
  collect_files(directory, skip, files);
  return files;
}

Paths glob_files(const fs::path& base, const fs::path& pattern, const std::function<bool(const fs::path&)>& skip) {
  Paths found;
  collect_matches(base, pattern.begin(), pattern.end(), skip, found);
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

void replace_in_text_files(const fs::path& directory, const std::string& from, const std::string& to) {
  for (const auto& file : Paths(fs::recursive_directory_iterator(directory), {})) {
    const bool is_link = fs::is_symlink(file);
    // A binary shows in its first bytes, and may be large.
    if (!is_link && (!is_file(file) || contains(read_file(file, 1024), {"\0", 1}))) continue;
    const std::string text = is_link ? fs::read_symlink(file).string() : read_file(file);
    if (!contains(text, from) || contains(text, {"\0", 1})) continue;
    if (is_link) {
      fs::remove(file);
      fs::create_symlink(replace_all(text, from, to), file);
      continue;
    }
    const fs::perms permissions = fs::status(file).permissions();
    write_file(file, replace_all(text, from, to));
    fs::permissions(file, permissions);
  }
}

void remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (!error) return;
  if (fs::is_directory(fs::symlink_status(path))) {
    fs::permissions(path, fs::perms::owner_all, fs::perm_options::add);
    for (const auto& entry : list_directory(path)) remove_tree(entry);
  }
  fs::remove(path);
}

fs::path fresh_directory(const fs::path& path) {
  remove_tree(path);
  fs::create_directories(path);
  return path;
}

TemporaryDirectory::TemporaryDirectory() {
  std::string name = fs::temp_directory_path() / "pgo-driver-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw_errno("cannot create", name);
  path_ = fs::canonical(name);
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace pgo
