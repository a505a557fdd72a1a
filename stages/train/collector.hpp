// One way of getting a profile out of a running workload.
#pragma once

#include "driver/workload/hooks.hpp"
#include "stages/common/profile.hpp"
#include "stages/train/method.hpp"

namespace pgo {

// What each case added, before weighting. Cases that ran side by side and cannot be told apart share an entry.
using Contributions = std::map<std::vector<size_t>, uint64_t>;

struct Training {
  const Context& context;
  const Workload& workload;
  const std::string& build_stage;
  bool continuous = false;
};

class Collector : public WorkloadHooks {
 public:
  // What the workload is to run.
  virtual const Build& subject() const = 0;
  // Whether another run of the whole workload would improve the profile.
  virtual bool wants_more() { return false; }
  // The counts are empty if nothing arrived.
  virtual Profile finish() = 0;
  // Whether anything of the profile came from this binary.
  virtual bool has_counts_of(const Binary& binary) const = 0;
  // What to do about a program that ran and left nothing; empty for the advice that suits counters.
  virtual std::string advice_on_lost_counts() const { return ""; }
  virtual Json metrics() const { return Json::object(); }

  const Contributions& contributions() const { return contributions_; }
  const Findings& findings() const { return findings_; }

 protected:
  void contribute(const std::vector<size_t>& cases, uint64_t count) { contributions_[cases] += count; }

  Findings findings_;

 private:
  Contributions contributions_;
};

struct Sampling {
  Method method = Method::steps;
  ProfileKind kind = ProfileKind::sample;
  std::string converter;
  double overhead = 1;
};

// `parent` is the first profile, for a context-sensitive one.
std::unique_ptr<Collector> collect_counters(const Training& training, ProfileKind kind, const fs::path& parent);
std::unique_ptr<Collector> collect_bolt_counters(const Training& training, const Strings& flags,
                                                 const fs::path& runtime);
std::unique_ptr<Collector> collect_samples(const Training& training, const Sampling& sampling);

}  // namespace pgo
