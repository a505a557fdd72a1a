// Runs one workload on several builds, again and again, and remembers the outputs of each.
#pragma once

#include "driver/workload/job_runner.hpp"
#include "stages/benchmark/output_history.hpp"

namespace pgo {

struct NamedTree {
  std::string name;
  Tree tree;
};

class BenchmarkRunner {
 public:
  // The first tree is the baseline.
  BenchmarkRunner(const BoundWorkload& bound, const std::vector<NamedTree>& trees, std::string score_pattern,
                  const Workspace& workspace);

  // A side's first run, which also proves that it runs its own binaries. The result has the findings about that.
  WorkloadResult run_first(size_t side, WorkloadHooks& hooks);
  WorkloadResult run(size_t side, WorkloadHooks* hooks = nullptr) { return run(side, false, hooks); }

  // All sides, started in this order; the results are by side. Nothing if they got in each other's way.
  std::optional<std::vector<WorkloadResult>> run_on_shared_core(const std::vector<size_t>& order,
                                                                const std::vector<int>& cores);

  // All that the commands' arguments could mean.
  std::set<fs::path> named_paths() const;
  // Later runs compare these files too.
  void compare_also(Paths written) { seen_written_ = std::move(written); }
  bool all_agree_so_far() const;
  // Reports output-differs where a side disagrees with the baseline, and unstable-output where the baseline varies.
  Findings compare_outputs();
  // Evicts the binaries from the page cache and reads them again. Page placement changes speed by about a percent, so
  // doing this before each round turns a bias towards one side into noise that the interval shows.
  void reload_binaries(const std::vector<size_t>& sides) const;

 private:
  struct Side {
    std::string stage;
    const Tree& tree;
    fs::path directory;
    std::vector<Job> jobs = {};
    OutputHistory outputs = {};
    std::map<std::string, fs::path> kept = {};
  };

  RunOptions options_for(const Side& side, bool first) const;
  WorkloadResult run(size_t index, bool first, WorkloadHooks* hooks);
  bool is_news(const Side& side, const WorkloadResult& result) const;
  Strings differences(const Side& side) const { return side.outputs.differences_from(sides_[0].outputs); }

  const Workspace& workspace_;
  const OtherStages& others_;
  const Workload& workload_;
  std::string score_pattern_;
  std::vector<Side> sides_;
  Paths seen_written_;
  Strings build_times_;
};

}  // namespace pgo
