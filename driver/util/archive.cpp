#include "driver/util/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <random>

#include "driver/util/interrupt.hpp"

namespace pgo {
namespace {

class ArchiveWriter {
 public:
  ArchiveWriter(const fs::path& file, const fs::path& partial, const std::function<void()>& tick)
      : file_(file), tick_(tick) {
    archive* out = archive_.get();
    check(archive_write_set_format_gnutar(out));
    if (!has(Strings{".tar", ".xz", ".zst"}, file.extension().string())) {
      check(archive_write_add_filter_gzip(out));
      check(archive_write_set_filter_option(out, "gzip", "timestamp", nullptr));
    }
    if (file.extension() == ".xz") check(archive_write_add_filter_xz(out));
    if (file.extension() == ".zst") check(archive_write_add_filter_zstd(out));
    check(archive_write_open_filename(out, partial.c_str()));
  }

  void add(const fs::path& path, const fs::path& name) {
    const fs::file_status status = fs::symlink_status(path);
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_perm(entry.get(), static_cast<mode_t>(status.permissions()));
    if (fs::is_symlink(status)) {
      archive_entry_set_filetype(entry.get(), AE_IFLNK);
      archive_entry_set_symlink(entry.get(), fs::read_symlink(path).c_str());
    } else if (fs::is_directory(status)) {
      archive_entry_set_filetype(entry.get(), AE_IFDIR);
    } else {
      archive_entry_set_filetype(entry.get(), AE_IFREG);
      archive_entry_set_size(entry.get(), static_cast<int64_t>(fs::file_size(path)));
    }
    check(archive_write_header(archive_.get(), entry.get()));

    if (fs::is_directory(status)) {
      for (const auto& child : list_directory(path)) add(child, name / child.filename());
    } else if (fs::is_regular_file(status)) {
      for_each_block(path, [&](std::string_view block) {
        throw_if_interrupted();
        if (tick_) tick_();
        check(archive_write_data(archive_.get(), block.data(), block.size()));
      });
    }
  }

  void close() { check(archive_write_close(archive_.get())); }

 private:
  void check(ssize_t result) {
    if (result >= 0 || result == ARCHIVE_WARN) return;
    errno = archive_errno(archive_.get());
    throw_errno("cannot write", file_);
  }

  const fs::path& file_;
  const std::function<void()>& tick_;
  std::unique_ptr<archive, decltype(&archive_write_free)> archive_{archive_write_new(), archive_write_free};
};

}  // namespace

const Strings& archive_endings() {
  static const Strings endings{".tar", ".tar.gz", ".tar.xz", ".tar.zst"};
  return endings;
}

bool has_archive_ending(std::string_view name) {
  return std::ranges::any_of(archive_endings(), [&](const auto& ending) { return name.ends_with(ending); });
}

void write_archive(const fs::path& file, const fs::path& directory, const std::string& top,
                   const std::function<void()>& tick) {
  // Machines that share a directory may well have equal process ids.
  const fs::path partial = fmt::format("{}.{:x}.partial", file.string(), std::random_device()());
  fs::create_directories(file.parent_path());
  try {
    ArchiveWriter writer(file, partial, tick);
    writer.add(directory, top);
    writer.close();
  } catch (...) {
    fs::remove(partial);
    throw;
  }
  sync_file(partial);
  fs::rename(partial, file);
}

}  // namespace pgo
