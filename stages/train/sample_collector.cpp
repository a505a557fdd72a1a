// Collects samples, from perf or from pgo-sampler. Both write perf.data, so all after the recording is the same.
#include <algorithm>

#include "driver/formats/perf_data.hpp"
#include "driver/profile/conversion.hpp"
#include "driver/tools/perf.hpp"
#include "driver/tools/sampler.hpp"
#include "driver/util/clock.hpp"
#include "driver/util/shell.hpp"
#include "stages/train/collector.hpp"

namespace pgo {
namespace {

// Sampling has seen enough when this little of the next run is expected to fall in code that it has not seen.
constexpr double unseen_goal = 0.001;
constexpr uint64_t fewest_observations = 20'000;

Paths files_of(const std::vector<Binary>& binaries) {
  Paths files;
  for (const auto& binary : binaries) files.push_back(binary.file);
  return files;
}

class SampleCollector : public Collector {
 public:
  SampleCollector(const TrainingRequest& training, const Workspace& workspace)
      : Collector(training, workspace),
        inbox_(fresh_directory(collecting_directory(workspace))),
        tally_(files_of(training.tree.optimized())) {
    workspace.runner.journal(shell_join({"mkdir", "-p", inbox_}));
  }

  bool wants_more() override {
    flush();
    return tally_.observations() < fewest_observations || tally_.unseen_share() > unseen_goal;
  }

  ProfileData finish() override {
    flush();
    Conversion conversion{training_.kind, training_.converter, workspace_.directory};
    for (const auto& binary : subject().optimized()) conversion.targets.push_back(binary.target);
    return convert_samples(tally_, conversion, *workspace_.toolchain, workspace_.runner, findings_);
  }

  bool has_counts_of(const Binary& binary) const override {
    return std::ranges::any_of(tally_.binaries(), [&](const BinarySamples& each) {
      return each.file == binary.file && each.observations > 0;
    });
  }

  std::string advice_on_lost_counts() const override {
    return "It must keep the program's own code busy for long enough to be sampled. Give it more input, or \"repeat\".";
  }

  Json statistics() const override { return Json::object({{"unseen", tally_.unseen_share()}}); }

 protected:
  // Brings the tally up to date.
  virtual void flush() {}
  void add(const AddressSpaces& spaces, const Sample& sample, const std::vector<size_t>& cases) {
    contribute(cases, tally_.add(spaces, sample, training_.cases()[cases[0]].weight));
  }

  fs::path inbox_;

 private:
  SampleTally tally_;
};

// One recording spans the whole workload, and the clock tells its cases apart.
class PerfCollector : public SampleCollector {
 public:
  PerfCollector(const TrainingRequest& training, const Workspace& workspace, perf::Event event)
      : SampleCollector(training, workspace), event_(std::move(event)) {}

  void batch_started(const std::vector<size_t>& cases) override {
    contribute(cases, 0);
    batches_by_end_[not_ended] = cases;
    if (!recording_)
      recording_ = std::make_unique<perf::Recording>(workspace_.runner, event_, training_.overhead, inbox_);
  }

  void job_ended(const Job& /*job*/, const fs::path& /*log*/) override {
    if (recording_) recording_->drain(to_tally());
  }

  void batch_ended(const std::vector<size_t>& cases) override {
    batches_by_end_[monotonic_nanoseconds()] = cases;
    if (event_.is_trace) flush();
  }

 private:
  static constexpr uint64_t not_ended = UINT64_MAX;

  SampleVisitor to_tally() {
    return [this](const AddressSpaces& spaces, const Sample& sample) {
      add(spaces, sample, batches_by_end_.lower_bound(sample.time)->second);
    };
  }

  void flush() override {
    if (!recording_) return;
    const Findings losses = std::exchange(recording_, nullptr)->finish(to_tally());
    if (findings_.empty()) findings_ = losses;
    batches_by_end_.clear();
  }

  perf::Event event_;
  std::unique_ptr<perf::Recording> recording_;
  std::map<uint64_t, std::vector<size_t>> batches_by_end_;
};

// Each command has a sampler of its own, since ptrace is often allowed only on one's descendants.
class StepCollector : public SampleCollector {
 public:
  using SampleCollector::SampleCollector;

  void prepare(Command& command, size_t case_index) override {
    // Do not wrap a command that cannot start, so that the error names it and not the sampler.
    if (!is_program(command.program().value_or(""))) return;
    const Case& definition = training_.cases()[case_index];
    const fs::path file = inbox_ / fmt::format("{}.data", ++started_);
    // A server that turns into a daemon is followed until it is stopped.
    const Strings prefix = sampler::prefix({file, training_.overhead, definition.server ? 1e9 : definition.grace});
    command.argv.insert(command.argv.begin(), prefix.begin(), prefix.end());
    awaited_[file] = case_index;
    contribute({case_index}, 0);
  }

  bool is_helper(pid_t pid) const override { return sampler::is_sampler(pid); }

  void job_ended(const Job& /*job*/, const fs::path& /*log*/) override {
    std::erase_if(awaited_, [&](const auto& entry) {
      if (!is_file(entry.first)) return false;
      const std::vector<size_t> cases{entry.second};
      read_perf_data(entry.first,
                     [&](const AddressSpaces& spaces, const Sample& sample) { add(spaces, sample, cases); });
      return fs::remove(entry.first);
    });
  }

 private:
  std::map<fs::path, size_t> awaited_;
  size_t started_ = 0;
};

}  // namespace

std::unique_ptr<Collector> collect_samples(const TrainingRequest& training, const Workspace& workspace) {
  if (training.method == Method::steps) return std::make_unique<StepCollector>(training, workspace);
  const perf::Probe& probe = training.method == Method::branches
                                 ? perf::probe_branches(training.kind == ProfileKind::bolt)
                                 : perf::probe_samples();
  return std::make_unique<PerfCollector>(training, workspace, probe.event.value_or(perf::Event{}));
}

}  // namespace pgo
