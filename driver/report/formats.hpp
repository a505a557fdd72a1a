// A run's result as a file.
#pragma once

#include "driver/engine/result.hpp"

namespace pgo {

// One file, with no script and nothing to fetch.
std::string html_report(const RunResult& result);
std::string markdown_report(const RunResult& result);
// A test case for each stage, which fails if the stage or one of its gates did.
std::string junit_report(const RunResult& result);
// What went into the result: revisions, tools, flags, and the hashes of profiles and binaries.
std::string manifest_report(const RunResult& result);

// For a table cell or a line of Markdown.
std::string escape_markdown(std::string_view text);
std::string markdown_code_block(std::string_view text);
std::string markdown_finding(const Finding& finding);

}  // namespace pgo
