// The programs that turn samples into a profile. Each is given a tally, never the recording: they match binaries by
// name, keep one load address, or hold the whole recording in memory. All exit 0 with an empty result.
#pragma once

#include "driver/formats/sample_tally.hpp"
#include "driver/tools/runner.hpp"
#include "driver/tools/toolchain.hpp"

namespace pgo {

inline constexpr const char* default_converter = "llvm-profgen";
inline constexpr const char* google_converter = "create_llvm_prof";

// Writes a sample profile as text. Throws tool-failed.
void convert_for_autofdo(const BinarySamples& binary, const std::string& converter, const Toolchain& toolchain,
                         Runner& runner, const fs::path& output);
// Writes fdata. Returns the share of the traces that do not fit the binary's code.
double convert_for_bolt(const BinarySamples& binary, const Toolchain& toolchain, Runner& runner,
                        const fs::path& output);

}  // namespace pgo
