// A tally, in the forms that the converters read.
#pragma once

#include "driver/formats/profile_counts.hpp"
#include "driver/formats/sample_tally.hpp"

namespace pgo {

// For `llvm-profgen --unsymbolized-profile --use-offset=0`. It has no mode for plain samples, but takes each as a
// range of one instruction.
void write_for_profgen(const BinarySamples& binary, const fs::path& file);
// For `create_llvm_prof --profiler=text`.
void write_for_create_llvm_prof(const BinarySamples& binary, const fs::path& file);
// For `perf2bolt --pa`, in the three kinds of record that every release knows.
void write_preaggregated(const BinarySamples& binary, const fs::path& file);
// Plain samples as BOLT's own profile, since LLVM 19 has no pre-aggregated form for them.
void write_sampled_fdata(const BinarySamples& binary, const fs::path& file);

ProfileCounts counts_by_symbol(const BinarySamples& binary);

}  // namespace pgo
