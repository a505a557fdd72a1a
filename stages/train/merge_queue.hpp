// Merges raw profiles into one, in small batches. Batching saves time, since a run of llvm-profdata costs more than a
// short case, and small batches keep disk use from growing with the number of cases.
#pragma once

#include "driver/formats/profile_kind.hpp"
#include "driver/tools/profdata.hpp"
#include "driver/workload/workload.hpp"

namespace pgo {

class MergeQueue {
 public:
  MergeQueue(const Profdata& profdata, ProfileKind kind, fs::path merged)
      : profdata_(profdata), kind_(kind), merged_(std::move(merged)) {}

  struct Writer {
    std::string name;
    // Gives the factor for counts of this sum.
    std::function<uint64_t(uint64_t sum)> weigh;
    // Is told a number for each counter that is not zero.
    std::function<void(uint64_t counter)> reach;
  };

  // Takes over a directory that a case wrote into, and returns the sum of the counts there.
  // Throws wrong-profile-kind.
  uint64_t add(const fs::path& directory, const Writer& writer);
  // Merges what waits, and removes its directories. The result is missing if nothing has arrived yet.
  const fs::path& flush();

  // corrupt-profile as a warning, for what had to be left out.
  const Findings& findings() const { return findings_; }

 private:
  uint64_t sum_of(const fs::path& file, const Writer& writer);
  void drop(const fs::path& file, const Finding& cause);

  const Profdata& profdata_;
  ProfileKind kind_;
  fs::path merged_;
  std::vector<Profdata::Input> waiting_;
  Paths directories_;
  uint64_t waiting_bytes_ = 0;
  Findings findings_;
};

}  // namespace pgo
