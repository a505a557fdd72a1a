// ccache, sccache and distcc. Each falls back to a plain local compile for flags that it does not trust, in silence.
#pragma once

#include <memory>

#include "driver/tools/runner.hpp"

namespace pgo {

// Where the caches keep their files. A project may use ccache by itself, so its directory counts whenever it exists.
Paths compiler_cache_directories(const Strings& launcher, const Environment& env);

// Watches one build.
class CompilerCacheWatch {
 public:
  // Adds to `env` what makes the launcher keep a log.
  CompilerCacheWatch(const Strings& launcher, Runner& runner, Environment& env);
  // Sets "launcher" in the metrics. Returns launcher-fallback if any compile went without its help.
  Findings finish(Json& metrics);

 private:
  struct Tally {
    uint64_t helped = 0;
    std::map<std::string, uint64_t> fallbacks;  // by reason
  };
  Tally read_ccache_log() const;
  Tally read_distcc_log() const;
  Tally ask_sccache() const;

  std::string program_;
  std::string name_;
  fs::path log_;
  Environment env_;
  std::unique_ptr<Process> server_;
  Tally before_;
};

}  // namespace pgo
