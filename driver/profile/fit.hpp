// How well a profile fits the code that a build compiled.
//
// Clang's warnings cannot answer this: -w hides them, an incremental build repeats only some, and a function that was
// renamed or moved gets none. So the build lists each function with its hash, and the profile is matched against that.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/profile/gates.hpp"
#include "driver/profile/source_map.hpp"
#include "driver/project/project_model.hpp"

namespace pgo {

// Throws flags-not-applied if the build left no lists.
Fit measure_fit(const ProfileCounts& profile, ProfileKind kind, const SourceMap& sources,
                const CompileCommands& commands);

// BOLT does not report profiled functions that it cannot find. This counts them as stale in `staleness`, and returns
// the total count of the functions that were found.
double match_by_name(const ProfileCounts& profile, const std::set<std::string, std::less<>>& defined,
                     Staleness& staleness);

// other-architecture, for samples that were recorded on another kind of machine than the build is for.
Findings compare_architectures(const Profile& profile, const std::string& profile_stage, const Tree& build);

// A test that needs no build: whether the source so much as mentions the profile's functions.
bool is_of_another_program(const ProfileCounts& profile, const CompileCommands& commands, const fs::path& source);

}  // namespace pgo
