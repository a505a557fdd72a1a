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

WrittenBundle write_bundle(const WorkDir& work, const RunResult& result, const StageKinds& kinds, bool with_profiles,
                           const fs::path& file);

}  // namespace pgo
