// Packs what another machine needs to repeat a run.
#pragma once

#include "driver/engine/result.hpp"
#include "driver/engine/work_dir.hpp"

namespace pgo {

struct WrittenBundle {
  Strings contents;
  std::string markdown;  // to paste into a report
  Findings findings;
};

// `included` are params, and files from the current directory, that go in although they may be secret.
WrittenBundle write_bundle(const WorkDir& work, const RunResult& result, const StageKinds& kinds, bool with_profiles,
                           const Strings& included, const fs::path& file);

}  // namespace pgo
