// The files that make up a project's source, without what the user's own builds have left among them.
#pragma once

#include "driver/util/hash.hpp"

namespace pgo {

// The state of each file or link, by its path from the source directory.
using SourceFiles = std::map<std::string, std::string>;

SourceFiles list_source_files(const fs::path& source, FileHashes& hashes);

// The copy keeps the modification time, by which Autotools decides what to generate again.
void copy_source_file(const fs::path& source, const std::string& name, const fs::path& copy);

bool is_source_or_header(const fs::path& file);

}  // namespace pgo
