// One way of getting a profile out of a running workload.
#pragma once

#include "driver/engine/context.hpp"
#include "driver/workload/hooks.hpp"
#include "stages/common/profile.hpp"

namespace pgo {

// What one case added, or several that ran side by side and cannot be told apart.
struct Contribution {
  std::vector<size_t> cases;
  uint64_t count = 0;  // before weighting
};

class Collector : public WorkloadHooks {
 public:
  // What the workload is to run.
  virtual const Build& subject() const = 0;
  // The counts are empty if nothing arrived.
  virtual Profile finish() = 0;
  // Whether anything of the profile came from this binary.
  virtual bool has_counts_of(const Binary& binary) const = 0;

  const std::vector<Contribution>& contributions() const { return contributions_; }
  const Findings& findings() const { return findings_; }

 protected:
  void contribute(const std::vector<size_t>& cases, uint64_t count) {
    if (contributions_.empty() || contributions_.back().cases != cases) contributions_.push_back({cases});
    contributions_.back().count += count;
  }

  Findings findings_;

 private:
  std::vector<Contribution> contributions_;
};

struct Training {
  const Context& context;
  const Workload& workload;
  const std::string& build_stage;
  bool continuous = false;
};

// `parent` is the first profile, for a context-sensitive one.
std::unique_ptr<Collector> collect_counters(const Training& training, ProfileKind kind, const fs::path& parent);
std::unique_ptr<Collector> collect_bolt_counters(const Training& training, const Strings& flags);

}  // namespace pgo
