// Kinds of stage that need no compiler, for tests of the engine.
//
// Each fake makes one file from its "text", its "file" and what its inputs made, so a result shows all that went into
// it. "make" offers a tree and "learn" a profile; "check" and "write" stand for a test and a command.
#pragma once

#include "driver/engine/pipeline.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {

const StageKinds& fake_kinds();

class WithFakeStages : public InDirectory {
 protected:
  void set_stages(const std::string& stages) const {
    write("recipe.json", fmt::format(R"({{"version": 1, "stages": {}}})", stages));
  }
  Recipe recipe() const { return {load_document(path("recipe.json")), {}}; }
  // In work/, unless the options name another.
  RunResult run(Options options = {}) const;
  // The names of the stages with this status, joined by spaces.
  static std::string with_status(const RunResult& result, Status status);
  std::string ran(Options options = {}) const { return with_status(run(std::move(options)), Status::ran); }
};

}  // namespace pgo
