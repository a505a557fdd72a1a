// `export --verify`: whether a plain build gets the gain, and whether a second training would give the same.
#pragma once

#include "driver/cli/commands.hpp"
#include "driver/export/export.hpp"

namespace pgo::cli {

struct Verification {
  Findings findings = {};
  // For --json, and for the terminal.
  Json figures = Json::object();
  std::string text = {};
};

// Builds a clean copy of the source with the export, once with each compiler. It times the first beside
// `stage`, which it came from, and each other beside that compiler's build without a profile.
Verification verify_export(const Arguments& arguments, const WorkDir& work, const RunResult& result,
                           const std::string& stage, const ExportRequest& request);

}  // namespace pgo::cli
