// From samples to a profile, whether a training recorded them or they were imported.
#pragma once

#include "driver/formats/sample_tally.hpp"
#include "driver/profile/profile_data.hpp"
#include "driver/recipe/fields.hpp"

namespace pgo {

struct Conversion {
  ProfileKind kind = ProfileKind::sample;  // or bolt
  std::string converter;
  fs::path directory;
  // The target of each of the tally's binaries. Without them, BOLT gets one profile for all.
  Strings targets = {};
};

// The counts are empty if no sample fell in the binaries.
ProfileData convert_samples(const SampleTally& tally, const Conversion& conversion, const Toolchain& toolchain,
                            Runner& runner, Findings& findings);

// Merges sample profiles of any form.
ProfileData merge_sample_profiles(const Paths& files, const fs::path& directory, const Toolchain& toolchain,
                                  Runner& runner);

// For a profile that was made from addresses alone.
Finding addresses_only(ProfileKind kind, Severity severity);

// The "converter" key of a stage, and what it needs of the toolchain and of the machine.
std::string read_converter(const Fields& fields, bool applies);
Strings converter_tools(ProfileKind kind, const std::string& converter);
Findings check_converter(const std::string& converter);

}  // namespace pgo
