// A tree of binaries that workloads can run: a build directory, its rewritten mirror, or an installation.
#pragma once

#include "driver/recipe/document.hpp"

namespace pgo {

struct Binary {
  std::string target;
  fs::path file;
  bool executable = true;
  bool optimized = true;
};

struct Build {
  fs::path directory;
  fs::path source;
  std::vector<Binary> binaries;
  Strings emulator = {};

  // What ${binary} (no target) or ${binary:TARGET} means; null if nothing, or more than one thing.
  const Binary* find(std::string_view target) const;
  // Throws invalid-recipe, pointing at `where`.
  const Binary& select(std::string_view target, const Location& where = {}) const;
  std::vector<Binary> optimized() const;

  Json to_json() const;
  static Build from_json(const Json& json);
};

}  // namespace pgo
