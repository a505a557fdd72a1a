// Builds a project as someone would who has only a clone of it and the export's README.
#pragma once

#include "driver/export/variant.hpp"
#include "driver/tools/runner.hpp"

namespace pgo {

// Works below `place`. Returns the counterparts of the tree's binaries by target, ready to run; none if the product is
// a static library. Throws build-failed, also where the export does not apply.
std::map<std::string, fs::path> build_plainly(const VariantRequest& variant, const fs::path& export_directory,
                                              const fs::path& place, Runner& runner);

}  // namespace pgo
