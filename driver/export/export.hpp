// The directory that a project commits, so that a plain build gets the optimized code.
//
// It has the scripts of caches/export, and below data/ one variant for each release of a compiler that has been
// trained.
#pragma once

#include "driver/export/variant.hpp"

namespace pgo {

struct ExportRequest {
  // One for each compiler. The first is the fastest.
  std::vector<VariantRequest> variants;
  fs::path work_dir;
  fs::path directory;
  // For its README.
  std::string run_command;
  std::string export_command;
};

// Replaces the files of an earlier export that nobody has edited, and nothing else. Variants of other compilers stay.
// Returns the files. Throws foreign-file.
Paths write_export(const ExportRequest& request);

// Where the source directory will have the export. One that lies elsewhere is taken to be on its way in.
fs::path place_in_source(const fs::path& directory, const fs::path& source);

struct ExportedProfile {
  // Its build stage, and its profiles by their whole paths.
  Optimization made;
  std::optional<double> speedup;
};

// The fastest variant. Throws missing-input or newer-format.
ExportedProfile read_export(const fs::path& directory);

}  // namespace pgo
