// One way of getting a profile out of a running workload.
#pragma once

#include "driver/profile/profile_data.hpp"
#include "driver/workload/hooks.hpp"
#include "stages/train/case_shares.hpp"
#include "stages/train/method.hpp"

namespace pgo {

// What each case added, before weighting. Cases that ran side by side and cannot be told apart share an entry.
using Contributions = std::map<std::vector<size_t>, uint64_t>;

struct TrainingRequest {
  BoundWorkload bound;
  Tree tree;
  std::string tree_stage;  // for messages
  ProfileKind kind = ProfileKind::ir;
  Method method = Method::instrument;
  // Each case's counts are multiplied until they weigh as much as any other's.
  bool is_balanced = false;
  // For BOLT, counts are written as the program runs. Clang's always are, so there this only skips the write at exit.
  bool continuous = false;
  // The recipe leaves the method open, so another may be tried.
  bool may_sample = false;

  // For sampling: the workload is repeated while more samples would help, within `budget` seconds in all.
  std::string converter = {};
  double overhead = 1;
  double budget = 0;

  // For BOLT's instrumentation.
  Strings bolt_flags = {};
  fs::path bolt_runtime = {};
  Strings bolt_exclusions = {};

  const std::vector<Case>& cases() const { return bound.workload.cases; }
};

// Why another way of collecting might do better.
struct Trouble {
  std::string what;
  bool continuous_may_help = true;
  // The processor time of the processes whose counts did not arrive.
  double lost_seconds = 0;
};

constexpr const char* forks_need_continuous_mode =
    "the program forks, and its children would lose their counts or repeat their parent's";

class Collector : public WorkloadHooks {
 public:
  // What the workload is to run.
  virtual const Tree& subject() const = 0;
  // Whether another run of the whole workload would improve the profile.
  virtual bool wants_more() { return false; }
  // The counts are empty if nothing arrived.
  virtual ProfileData finish() = 0;
  // For after the workload has run or failed.
  virtual std::optional<Trouble> trouble(bool /*failed*/) const { return std::nullopt; }

  // Whether anything of the profile came from this binary.
  virtual bool has_counts_of(const Binary& binary) const = 0;
  // What to do about a program that ran and left nothing; empty for the advice that suits counters.
  virtual std::string advice_on_lost_counts() const { return ""; }
  virtual Json statistics() const { return Json::object(); }

  const Contributions& contributions() const { return contributions_; }
  const Findings& findings() const { return findings_; }
  // Only collectors of counters fill it.
  const CaseShares& shares() const { return shares_; }

 protected:
  void contribute(const std::vector<size_t>& cases, uint64_t count) { contributions_[cases] += count; }

  Findings findings_;
  CaseShares shares_;

 private:
  Contributions contributions_;
};

// Every collector keeps its temporary files here.
inline fs::path collecting_directory(const Workspace& workspace) { return workspace.directory / "collecting"; }
// The directory is open to everyone, since a workload may switch to another user.
inline void open_to_all(const fs::path& directory) {
  fs::create_directories(directory);
  fs::permissions(directory, fs::perms::all);
}

std::unique_ptr<Collector> collect_counters(const TrainingRequest& training, const Workspace& workspace);
std::unique_ptr<Collector> collect_gcc_counters(const TrainingRequest& training, const Workspace& workspace);
std::unique_ptr<Collector> collect_bolt_counters(const TrainingRequest& training, const Workspace& workspace);
std::unique_ptr<Collector> collect_samples(const TrainingRequest& training, const Workspace& workspace);

}  // namespace pgo
