// The directory that a project commits, so that a plain CMake build gets the optimized code.
//
// caches/export/pgo.cmake reads it. Its export.json is an Optimization whose paths start with one of these:
// @ROOT@ for the checkout, @BUILD@ for the build directory, @EXPORT@ for the directory itself, @LIBRARY@ for wherever
// the compiler finds a system library. @PROFILE@ is the profile, once it has been fitted to the checkout.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/tools/toolchain.hpp"

namespace pgo {

struct ExportRequest {
  const Tree& tree;
  const Toolchain& toolchain;
  fs::path work_dir;
  fs::path directory;
  // For its README.
  std::string run_command;
  std::string export_command;
};

// Replaces the files of an earlier export that nobody has edited, and nothing else. Returns the files. Throws
// foreign-file.
Paths write_export(const ExportRequest& request);

// With paths of profiles that start at `directory`. Throws missing-input or newer-format.
Optimization read_export(const fs::path& directory);

}  // namespace pgo
