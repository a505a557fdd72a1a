// llvm-profdata. It exits 0 for empty inputs and for mixed kinds, so callers check files before and after.
#pragma once

#include "driver/formats/counter_text.hpp"
#include "driver/tools/runner.hpp"
#include "driver/tools/toolchain.hpp"

namespace pgo {

class Profdata {
 public:
  // `scratch` is a directory for intermediate files.
  Profdata(const Toolchain& toolchain, Runner& runner, fs::path scratch)
      : toolchain_(toolchain), runner_(runner), scratch_(std::move(scratch)) {}

  struct Input {
    fs::path file;
    uint64_t weight = 1;
  };

  // The output may be one of the inputs. These throw corrupt-profile or profile-version-mismatch.
  void merge(const std::vector<Input>& inputs, const fs::path& output, bool omits_untrained = false) const;
  CounterProfile read(const std::vector<Input>& inputs) const;
  // For sample profiles. Returns the result's counts by function and line.
  ProfileCounts merge_samples(const Paths& inputs, const fs::path& output) const;
  Strings build_ids(const fs::path& indexed) const;
  void drop_build_ids(const fs::path& indexed) const;
  void write_text(const std::vector<Input>& inputs, const fs::path& output) const;

 private:
  Command merge_command(const std::vector<Input>& inputs, const fs::path& output, bool text) const;
  void check(const ToolRun& run) const;

  const Toolchain& toolchain_;
  Runner& runner_;
  fs::path scratch_;
};

}  // namespace pgo
