#pragma once

#include <fstream>

#include "driver/compiler/wrapper_settings.hpp"
#include "driver/util/progress.hpp"

namespace pgo {

// Says how many compiles and links a build has begun. They tell too little of the time for an estimate.
class CommandCount : public ForwardedProgress {
 public:
  // The total is that of the last build in the stage's directory, or else of the largest in another stage's.
  CommandCount(const fs::path& stage, Progress& outer);

  void detail(std::string_view text) override;
  // After the build.
  void keep_total();

 private:
  void read_on();

  fs::path stage_;
  std::ifstream log_;
  uint64_t begun_ = 0;
  uint64_t total_ = 0;
};

}  // namespace pgo
