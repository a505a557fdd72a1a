// The parts of `export`.
#pragma once

#include "driver/cli/commands.hpp"
#include "driver/export/variant.hpp"

namespace pgo::cli {

ExitStatus check_export(Arguments arguments);

struct Verification {
  Findings findings = {};
  // For --json, and for the terminal.
  Json figures = Json::object();
  std::string text = {};
};

// Builds a clean copy of the source with the export in `directory`, once with each compiler. It times the first beside
// `stage`, which it came from, and each other beside that compiler's build without a profile.
Verification verify_export(const Arguments& arguments, const WorkDir& work, const RunResult& result,
                           const std::string& stage, const std::vector<VariantRequest>& variants,
                           const fs::path& directory);

}  // namespace pgo::cli
