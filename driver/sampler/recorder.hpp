// Writes bursts to a perf.data, each after the mappings that it needs.
#pragma once

#include <sys/types.h>

#include "driver/formats/perf_data.hpp"

namespace pgo::sampler {

class Recorder {
 public:
  explicit Recorder(const fs::path& file) : writer_(file) {}

  // While the thread is still stopped. The branches come oldest first.
  void add(pid_t process, pid_t thread, const std::vector<Branch>& branches);
  void finish() { writer_.finish(); }

 private:
  struct Image {
    std::string identity;
    std::vector<Mapping> mappings;
    uint64_t read_at = 0;
  };

  void read_mappings(pid_t process, pid_t thread, Image& image);
  const std::string& build_id_of(const std::string& file, std::string_view inode);

  PerfDataWriter writer_;
  std::map<pid_t, Image> images_;
  std::map<std::string, std::string> build_ids_;
};

}  // namespace pgo::sampler
