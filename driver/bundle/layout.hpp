// A bundle is a .tar.gz with one directory:
//
//   bundle.json    the format's version, the machine, the findings, and where each source comes from
//   recipe.json    the recipe's snapshot
//   files/         the recipe's files and sources, each under its whole path on the first machine
//   patches/       local changes to sources that are too large to carry
//   profiles/      a profile store, on request
//   run/           result.json, commands.sh and the logs
#pragma once

#include "driver/engine/result.hpp"
#include "driver/util/archive.hpp"
#include "driver/util/machine.hpp"

namespace pgo {

inline constexpr int bundle_version = 1;
inline constexpr const char* bundle_top = "bundle";
inline constexpr ArchiveLimits bundle_limits{2 * gibibyte, 100'000};

// What may explain why a run goes differently on two machines, as a text for each label. Nothing here names the machine
// or its user.
Json machine_facts(const RunResult& result);

}  // namespace pgo
