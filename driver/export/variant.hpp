// One compiler's part of an export: its profiles as text, a table of the files, and the flags as shell functions.
#pragma once

#include "driver/export/source_table.hpp"
#include "driver/tools/toolchain.hpp"

namespace pgo {

struct VariantRequest {
  Tree tree;
  Toolchain toolchain;
  // Over the benchmark's reference.
  std::optional<double> speedup = {};
};

// "clang-22". It is also the usual name of that compiler.
std::string variant_name(const Tree& tree);

// Returns its entry in export.json.
Json write_variant(const VariantRequest& request, const SourceTable& table, const fs::path& work_dir,
                   const fs::path& directory, const fs::path& scratch);

}  // namespace pgo
