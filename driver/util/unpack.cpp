// Reads archives that anyone may have made.
#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "driver/util/archive.hpp"
#include "driver/util/interrupt.hpp"

namespace pgo {
namespace {

int open_tar(archive* in, const fs::path& file) {
  archive_read_support_format_tar(in);
  archive_read_support_filter_gzip(in);
  archive_read_support_filter_xz(in);
  archive_read_support_filter_zstd(in);
  return archive_read_open_filename(in, file.c_str(), size_t{1} << 16U);
}

class Unpacker {
 public:
  Unpacker(const fs::path& file, const fs::path& directory, ArchiveLimits limits)
      : directory_(fs::canonical(directory)), limits_(limits), left_(limits) {
    check(open_tar(in(), file));
  }

  void unpack() {
    for (archive_entry* entry = nullptr; check(archive_read_next_header(in(), &entry)) != ARCHIVE_EOF;) add(entry);
    // Links come last, so that nothing is written through one. Only then is it known where each leads.
    for (const auto& [path, target] : links_) {
      if (fs::weakly_canonical(path.parent_path()) != path.parent_path())
        throw ArchiveError(fmt::format("{} lies behind a link", shown(path)));
      fs::create_directories(path.parent_path());
      fs::create_symlink(target, path);
    }
    for (const auto& [path, target] : links_) {
      if (target.is_absolute() || !is_within(fs::weakly_canonical(path.parent_path() / target), directory_)) {
        throw ArchiveError(fmt::format("the link {} leads out of the archive", shown(path)));
      }
    }
  }

 private:
  archive* in() const { return archive_.get(); }
  std::string shown(const fs::path& path) const { return path.lexically_relative(directory_); }

  int check(int result) const {
    if (result >= 0 || result == ARCHIVE_WARN) return result;
    throw ArchiveError(fmt::format("it is damaged ({})",
                                   archive_error_string(in()) != nullptr ? archive_error_string(in()) : "unreadable"));
  }

  void add(archive_entry* entry) {
    const fs::path name = archive_entry_pathname(entry) != nullptr ? archive_entry_pathname(entry) : "";
    if (name.empty() || name.is_absolute() || std::ranges::find(name, "..") != name.end()) {
      throw ArchiveError(fmt::format("the entry {} leaves the archive's directory", name.string()));
    }
    const auto size = static_cast<uint64_t>(archive_entry_size(entry));
    if (left_.entries-- == 0 || size > left_.bytes) {
      throw ArchiveError(
          fmt::format("it holds more than {} or {} files", format_bytes(limits_.bytes), format_count(limits_.entries)));
    }
    left_.bytes -= size;
    const fs::path path = resolve(directory_, name);
    if (archive_entry_filetype(entry) == AE_IFDIR)
      fs::create_directories(path);
    else if (archive_entry_filetype(entry) == AE_IFLNK && archive_entry_symlink(entry) != nullptr)
      links_[path] = archive_entry_symlink(entry);
    else if (archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr)
      add_file(path, (archive_entry_perm(entry) & S_IXUSR) != 0);
    else
      throw ArchiveError(fmt::format("{} is neither a file, a directory nor a symbolic link", name.string()));
  }

  void add_file(const fs::path& path, bool executable) const {
    throw_if_interrupted();
    fs::create_directories(path.parent_path());
    const Descriptor out(path, O_WRONLY | O_CREAT | O_TRUNC);
    if (const int result = archive_read_data_into_fd(in(), out.get()); result < 0 && archive_errno(in()) == ENOSPC) {
      errno = ENOSPC;
      throw_errno("cannot write", path);
    } else {
      check(result);
    }
    if (executable)
      fs::permissions(path, fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                      fs::perm_options::add);
  }

  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(), archive_read_free};
  fs::path directory_;
  ArchiveLimits limits_;
  ArchiveLimits left_;
  std::map<fs::path, fs::path> links_;
};

}  // namespace

bool is_archive(const fs::path& file) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> in{archive_read_new(), archive_read_free};
  // A damaged compressed file counts too, so that it is reported as a damaged archive and not as a wrong file.
  return open_tar(in.get(), file) == ARCHIVE_OK || archive_filter_count(in.get()) > 1 ||
         has_archive_ending(file.string());
}

void unpack_archive(const fs::path& file, const fs::path& directory, ArchiveLimits limits) {
  try {
    Unpacker(file, directory, limits).unpack();
  } catch (const std::exception&) {
    fresh_directory(directory);
    throw;
  }
}

}  // namespace pgo
