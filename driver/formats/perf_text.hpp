// perf's text: the output of `perf script`, and PERFTEXT, BOLT's bundle of several such outputs in one file.
#pragma once

#include "driver/formats/recording.hpp"

namespace pgo {

bool looks_like_perf_script(std::string_view start);

// These stream the samples, and throw corrupt-profile. `build_ids` is the output of `perf buildid-list`, if at hand.
void read_perf_script(const fs::path& file, const SampleVisitor& visit, std::string_view build_ids = {});
void read_perftext(const fs::path& file, const SampleVisitor& visit);

// Each section is a key, such as "MAIN", and the file that holds its text.
void write_perftext(const fs::path& file, const std::vector<std::pair<std::string, fs::path>>& sections);

}  // namespace pgo
