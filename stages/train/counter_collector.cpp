// Collects clang's counters. Each case has a directory of its own, where its processes add to a few shared files (see
// caches/live-counters.c). When the case ends, the directory is queued for merging. So disk use does not grow with the
// number of processes or cases.
#include <algorithm>

#include "driver/build_system/build_system.hpp"
#include "driver/formats/elf.hpp"
#include "driver/project/targets.hpp"
#include "driver/tools/log_excerpt.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/census.hpp"
#include "driver/workload/notes.hpp"
#include "stages/train/collector.hpp"
#include "stages/train/live_counters.hpp"
#include "stages/train/merge_queue.hpp"

namespace pgo {
namespace {

// Processes queue for a file at exit; a few files keep the queue short.
constexpr int largest_pool = 4;
constexpr size_t most_runtime_messages = 3;
// A process that ends sooner may have been killed during start-up, before it had anything to count.
constexpr double shortest_loss = 0.05;

class CounterCollector : public Collector {
 public:
  CounterCollector(const TrainingRequest& training, const Workspace& workspace)
      : training_(training),
        workspace_(workspace),
        profdata_(*workspace.toolchain, workspace.runner, workspace.directory),
        kind_(training.kind),
        stray_(training.tree.origin.stray_profiles),
        // The path is compiled into the binaries, so two trainings of one build must take turns with it.
        stray_lock_(lock_file(stray_.string() + ".lock", [&] { workspace.runner.progress().tick(); })),
        queue_(profdata_, kind_, workspace.directory / "merged.profdata") {
    open_to_all(fresh_directory(stray_));
    for (const auto& binary : training.tree.binaries) {
      if (require_elf(binary.file).has_counters()) census_.watch(binary.file);
    }
  }

  const Tree& subject() const override { return training_.tree; }

  void prepare(Command& command, size_t case_index) override {
    const int pool = training_.cases()[case_index].parallel ? std::min(workspace_.runner.jobs(), largest_pool) : 1;
    if (!is_folder(directory_of(case_index)))
      workspace_.runner.journal(shell_join({"mkdir", "-p", directory_of(case_index)}));
    open_to_all(directory_of(case_index));
    ask_for_live_calls(directory_of(case_index));
    command.env["LLVM_PROFILE_FILE"] = directory_of(case_index) / fmt::format("%{}m.profraw", pool);
    command.env["PGO_DRIVER_COUNTERS"] = directory_of(case_index);
    if (training_.continuous) command.env["PGO_DRIVER_NO_EXIT_WRITE"] = "1";
  }

  void job_running(const Job& /*job*/, const std::vector<Process*>& processes) override {
    census_.look(processes);
    were_shared_ = were_shared_ || census_.saw_threads();
    // Only a repeatable workload is stopped early. Others run to the end, so that their files stay usable.
    if (std::ranges::all_of(training_.cases(), &Case::repeatable)) require_exact_counters();
  }

  std::optional<Trouble> trouble(bool failed) const override {
    Paths directories = list_directory(collecting_directory(workspace_));
    directories.push_back(stray_);
    if (failed && live_events_in(directories).died_at_exit)
      return Trouble{"a process died as it wrote its profile at exit"};
    double lost = 0;
    for (const auto& entry : census_.entries() | std::views::values) {
      const bool counted = entry.has_live_counters || counting_.contains(entry.own_pid);
      if (!counted && entry.seconds >= shortest_loss) lost += entry.seconds;
    }
    if (failed || lost == 0) return std::nullopt;
    return Trouble{"some processes could not open their profile", false, lost};
  }

  // The runtime only prints its failures, and the program exits 0.
  void job_ended(const Job& /*job*/, const fs::path& log) override {
    for (const auto& line : log_lines_with(log, {"LLVM Profile Error", "LLVM Profile Warning"})) {
      if (runtime_messages_.size() == most_runtime_messages || !runtime_messages_.insert(line).second) continue;
      const bool out_of_counters = contains(line, "static counters");
      findings_.push_back(warning(
          codes::lost_counts, "the profile runtime printed: " + shorten(line, 300),
          out_of_counters
              ? fmt::format("Raise \"value_counters\" on the stage \"{}\".", training_.tree_stage)
              : "The process could not add its value profiles. It must be able to write to the work directory: look "
                "for a change of user, a sandbox or a limit on file size."));
    }
  }

  void case_ended(size_t case_index) override {
    const LiveEvents events = live_events_in({directory_of(case_index), stray_});
    if (events.forked) WorkloadNotes(workspace_.shared, training_.bound.workload).set_forks();
    were_shared_ = were_shared_ || events.forked || events.had_threads;
    counting_.merge(counting_processes(directory_of(case_index)));
    contribute({case_index}, queue_.add(directory_of(case_index), writer(case_index)));
  }

  void batch_ended(const std::vector<size_t>& cases) override {
    if (list_directory(stray_).empty()) return;
    counting_.merge(counting_processes(stray_));
    const uint64_t count = queue_.add(stray_, writer(cases[0]));
    if (count > 0) contribute(cases, count);
    // The next batch writes into the same directory.
    queue_.flush();
    open_to_all(stray_);
  }

  ProfileData finish() override {
    require_exact_counters();
    ProfileData profile{kind_};
    const fs::path& merged = queue_.flush();
    append(findings_, queue_.findings());
    // If no profile is left, the damaged files are the cause of the failure.
    if (!is_file(merged) && !queue_.findings().empty()) findings_.back().severity = Severity::error;
    if (!is_file(merged)) return profile;
    build_ids_ = profdata_.build_ids(merged);
    CounterProfile read = profdata_.read({{merged}});
    profile.counts = std::move(read.functions);
    if (kind_ == ProfileKind::cs && total_count(read.context_sensitive) > 0) {
      // Clang ignores context-sensitive counts unless the first profile comes with them.
      profdata_.merge({{training_.tree.origin.profile}, {merged}}, merged);
      profile.counts = profdata_.read({{merged}}).functions;
    }
    // Then equal counts give an equal profile, and an edit that leaves them alone compiles nothing else again.
    profdata_.drop_build_ids(merged);
    profile.files[""] = merged;
    profile.untrained_targets =
        untrained_targets(build_system(training_.tree.origin.system).describe(training_.tree), build_ids_);
    check_origin();
    return profile;
  }

  bool has_counts_of(const Binary& binary) const override { return has(build_ids_, require_elf(binary.file).build_id); }

 private:
  fs::path directory_of(size_t case_index) const {
    return collecting_directory(workspace_) / std::to_string(case_index);
  }
  MergeQueue::Writer writer(size_t index) {
    return {training_.cases()[index].name,
            [this, index](uint64_t sum) { return shares_.weigh(training_.cases(), index, sum, training_.is_balanced); },
            [this, index](uint64_t counter) { shares_.reach(index, counter); }};
  }

  void require_exact_counters() const {
    if (!were_shared_ || !training_.tree.origin.expects_one_thread) return;
    WorkloadNotes(workspace_.shared, training_.bound.workload).set_concurrent();
    fail(codes::needs_atomic_counters,
         fmt::format("the workload has threads or forks, and \"{}\" has no atomic counters", training_.tree_stage),
         fmt::format(R"(Set "atomic": true on the stage "{}".)", training_.tree_stage));
  }

  // Any instrumented program that the workload runs inherits the variable, and writes here too.
  void check_origin() {
    Strings foreign = build_ids_;
    const auto forget = [&](const fs::path& file) {
      if (const auto facts = read_elf(file)) std::erase(foreign, facts->build_id);
    };
    for (const auto& binary : subject().binaries) forget(binary.file);
    if (foreign.empty()) return;
    for (const auto& file :
         files_below(subject().directory, [](const fs::path& folder) { return folder.filename() == "CMakeFiles"; }))
      forget(file);
    if (foreign.empty()) return;
    const bool all = foreign.size() == build_ids_.size();
    findings_.push_back(make_finding(
        all ? Severity::error : Severity::warning, codes::build_id_mismatch,
        fmt::format("{} of the profile comes from a program that \"{}\" did not build (build id {})",
                    all ? "all" : "part", training_.tree_stage, join_some(foreign, 3)),
        "The workload runs another instrumented program, perhaps an old copy. Start the right one as ${binary}."));
  }

  const TrainingRequest& training_;
  const Workspace& workspace_;
  Profdata profdata_;
  ProfileKind kind_;
  fs::path stray_;
  Descriptor stray_lock_;
  MergeQueue queue_;
  Census census_;
  std::set<pid_t> counting_;
  bool were_shared_ = false;
  Strings build_ids_;
  std::set<std::string> runtime_messages_;
};

}  // namespace

std::unique_ptr<Collector> collect_counters(const TrainingRequest& training, const Workspace& workspace) {
  return std::make_unique<CounterCollector>(training, workspace);
}

}  // namespace pgo
