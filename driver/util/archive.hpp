#pragma once

#include "driver/util/files.hpp"

namespace pgo {

// The endings by which `write_archive` knows a format.
const Strings& archive_endings();
bool has_archive_ending(std::string_view name);
// Packs `directory` under the name `top`. Owners and times are left out, so equal trees give equal archives.
void write_archive(const fs::path& file, const fs::path& directory, const std::string& top,
                   const std::function<void()>& tick = {});

struct ArchiveLimits {
  uint64_t bytes;
  uint64_t entries;
};

struct ArchiveError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Whether the file is an archive in a format that `write_archive` writes.
bool is_archive(const fs::path& file);

// Unpacks one into an empty directory. Throws ArchiveError, and leaves the directory empty, for one that
// is damaged, is past the limits, or would reach outside.
void unpack_archive(const fs::path& file, const fs::path& directory, ArchiveLimits limits);

}  // namespace pgo
