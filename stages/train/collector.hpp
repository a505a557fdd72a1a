// One way of getting a profile out of a running workload.
#pragma once

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>

#include "driver/profile/profile_data.hpp"
#include "driver/workload/hooks.hpp"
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

// Every collector keeps its temporary files here.
inline fs::path collecting_directory(const Workspace& workspace) { return workspace.directory / "collecting"; }
// The directory is open to everyone, since a workload may switch to another user.
inline void open_to_all(const fs::path& directory) {
  fs::create_directories(directory);
  fs::permissions(directory, fs::perms::all);
}

class Collector : public WorkloadHooks {
 public:
  Collector(const TrainingRequest& training, const Workspace& workspace) : training_(training), workspace_(workspace) {}

  // What the workload is to run.
  virtual const Tree& subject() const { return training_.tree; }
  // Whether another run of the whole workload would improve the profile.
  virtual bool wants_more() { return false; }
  // The counts are empty if nothing arrived.
  virtual ProfileData finish() = 0;
  // For after the workload has run or failed.
  virtual std::optional<Trouble> trouble(bool /*failed*/) const { return std::nullopt; }

  // Whether anything of the profile came from this binary.
  virtual bool has_counts_of(const Binary& binary) const = 0;
  // What to do about a program that ran and left nothing.
  virtual std::string advice_on_lost_counts() const {
    return "It must run the program's own code, and be able to write to the work directory.";
  }
  virtual Json statistics() const { return Json::object(); }

  const Contributions& contributions() const { return contributions_; }
  const Findings& findings() const { return findings_; }
  uint64_t weight_of(size_t index) const {
    return balanced_weights_.contains(index) ? balanced_weights_.at(index) : training_.cases()[index].weight;
  }
  // The cases that reach code which no earlier one does. Together they reach all that the training did.
  // Only collectors of a compiler's counters know them.
  std::set<size_t> telling_cases() const {
    const auto cases = first_to_reach_ | std::views::values;
    return {cases.begin(), cases.end()};
  }

 protected:
  fs::path directory_of(size_t index) const { return collecting_directory(workspace_) / std::to_string(index); }
  // A process that has lost its environment writes to a path that is compiled into it, so two trainings of one build
  // must take turns.
  Descriptor wait_for_the_build() const {
    return lock_file(training_.tree.origin.stray_profiles.string() + ".lock",
                     [&] { workspace_.runner.progress().tick(); });
  }

  void contribute(const std::vector<size_t>& cases, uint64_t count) { contributions_[cases] += count; }
  // The factor for a case's counts. In a balanced training, all that the case has brought so far decides it.
  uint64_t weigh(size_t index, uint64_t count) {
    // A few seconds of work. It is fixed, so that no weight depends on the order in which the cases end.
    constexpr uint64_t even_count = uint64_t{1} << 32U;
    const uint64_t weight = training_.cases()[index].weight;
    if (!training_.is_balanced || training_.cases().size() < 2 || count == 0) return weight;
    weighed_counts_[index] += count;
    return balanced_weights_[index] = weight * std::max<uint64_t>(1, even_count / weighed_counts_[index]);
  }
  void reach(size_t index, uint64_t counter) {
    size_t& first = first_to_reach_.try_emplace(counter, index).first->second;
    first = std::min(first, index);
  }

  const TrainingRequest& training_;
  const Workspace& workspace_;
  Findings findings_;

 private:
  Contributions contributions_;
  std::map<size_t, uint64_t> weighed_counts_;
  std::map<size_t, uint64_t> balanced_weights_;
  std::unordered_map<uint64_t, size_t> first_to_reach_;
};

std::unique_ptr<Collector> collect_counters(const TrainingRequest& training, const Workspace& workspace);
std::unique_ptr<Collector> collect_gcc_counters(const TrainingRequest& training, const Workspace& workspace);
std::unique_ptr<Collector> collect_bolt_counters(const TrainingRequest& training, const Workspace& workspace);
std::unique_ptr<Collector> collect_samples(const TrainingRequest& training, const Workspace& workspace);

}  // namespace pgo
