// Which of LLVM's passes brings a failure about. With -opt-bisect-limit=N, LLVM numbers the passes that it could do
// without, and skips all after the Nth.
#pragma once

#include "driver/diagnosis/suspect.hpp"

namespace pgo {

struct FaultyPass {
  uint64_t number = 0;
  std::string description;  // "InlinerPass on (main)"
};

// `setting` is a patch under which the suspect fails. Nothing if it also fails with no pass at all.
std::optional<FaultyPass> find_link_pass(Session& run, const Suspect& suspect, const Json& setting, Trials& trials);
std::optional<FaultyPass> find_compile_pass(Session& run, const Suspect& suspect, const Json& setting,
                                            const Strings& files, Trials& trials);

// The patch that runs only the first `count` passes on each of the files.
Json limiting_passes(const std::string& stage, const Strings& files, uint64_t count);

}  // namespace pgo
