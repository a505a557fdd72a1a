// Collects clang's counters. Each case has a directory of its own, where its processes add to a few shared files (see
// caches/live-counters.c). When the case ends, the directory is queued for merging. Batching saves time, since a run of
// llvm-profdata costs more than a short case, and small batches keep disk use from growing with the number of cases.
#include <algorithm>

#include "driver/build_system/build_system.hpp"
#include "driver/build_system/contents.hpp"
#include "driver/formats/elf.hpp"
#include "driver/formats/raw_counters.hpp"
#include "driver/project/targets.hpp"
#include "driver/tools/log_excerpt.hpp"
#include "driver/tools/profdata.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/census.hpp"
#include "driver/workload/notes.hpp"
#include "stages/train/collector.hpp"
#include "stages/train/live_counters.hpp"

namespace pgo {
namespace {

// Processes queue for a file at exit; a few files keep the queue short.
constexpr int largest_pool = 4;
constexpr size_t most_runtime_messages = 3;
// A process that ends sooner may have been killed during start-up, before it had anything to count.
constexpr double shortest_loss = 0.05;
// A batch is merged once it holds about this many cases and at least `floor_bytes`.
constexpr uint64_t cases_per_merge = 3;
constexpr uint64_t floor_bytes = uint64_t{256} << 10U;
constexpr uint64_t disk_block = 4096;

class CounterCollector : public Collector {
 public:
  CounterCollector(const TrainingRequest& training, const Workspace& workspace)
      : Collector(training, workspace),
        profdata_(*workspace.toolchain, workspace.runner, workspace.directory),
        stray_(training.tree.origin.stray_profiles),
        stray_lock_(wait_for_the_build()),
        merged_(workspace.directory / "merged.profdata") {
    open_to_all(fresh_directory(stray_));
    for (const auto& binary : training.tree.binaries) {
      if (require_elf(binary.file).has_counters()) census_.watch(binary.file);
    }
  }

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
    contribute({case_index}, enqueue(directory_of(case_index), case_index));
  }

  void batch_ended(const std::vector<size_t>& cases) override {
    if (list_directory(stray_).empty()) return;
    counting_.merge(counting_processes(stray_));
    const uint64_t count = enqueue(stray_, cases[0]);
    if (count > 0) contribute(cases, count);
    // The next batch writes into the same directory.
    merge_waiting();
    open_to_all(stray_);
  }

  ProfileData finish() override {
    require_exact_counters();
    ProfileData profile{training_.kind};
    merge_waiting();
    append(findings_, damage_);
    // If no profile is left, the damaged files are the cause of the failure.
    if (!is_file(merged_) && !damage_.empty()) findings_.back().severity = Severity::error;
    if (!is_file(merged_)) return profile;
    build_ids_ = profdata_.build_ids(merged_);
    CounterProfile read = profdata_.read({{merged_}});
    profile.counts = std::move(read.functions);
    if (training_.kind == ProfileKind::cs && total_count(read.context_sensitive) > 0) {
      // Clang ignores context-sensitive counts unless the first profile comes with them.
      profdata_.merge({{training_.tree.origin.profile}, {merged_}}, merged_);
      profile.counts = profdata_.read({{merged_}}).functions;
    }
    // Then equal counts give an equal profile, and an edit that leaves them alone compiles nothing else again.
    profdata_.drop_build_ids(merged_);
    profile.files[""] = merged_;
    profile.untrained_targets =
        untrained_targets(build_system(training_.tree.origin.system).describe(training_.tree), build_ids_);
    check_origin();
    return profile;
  }

  bool has_counts_of(const Binary& binary) const override { return has(build_ids_, require_elf(binary.file).build_id); }

 private:
  // Takes over a directory that a case wrote into, and returns the sum of the counts there.
  uint64_t enqueue(const fs::path& directory, size_t case_index) {
    uint64_t sum = 0;
    uint64_t bytes = 0;
    Paths files;
    for (const auto& file : list_directory(directory)) {
      if (!holds_counts(file)) continue;
      const ProfileHeader header = read_profile_header(file);
      if (header.format == ProfileFormat::empty) continue;
      if (header.kind && header.kind != training_.kind) {
        // If all of a program's files are excluded, its runtime still writes an empty profile, marked as front-end.
        if (header.kind == ProfileKind::frontend && sum_of(file, case_index) == 0 && fs::remove(file)) continue;
        fail(codes::wrong_profile_kind,
             fmt::format("{} left {}, where {} was due", training_.cases()[case_index].name, describe(*header.kind),
                         describe(training_.kind)),
             "The workload also runs a program that was instrumented in another way. Use a plain build of that one.");
      }
      const Findings damage = findings_of([&] { sum = saturating_sum(sum, sum_of(file, case_index)); });
      if (!damage.empty()) {
        drop(file, damage[0]);
        continue;
      }
      bytes += fs::file_size(file) + disk_block;
      add_live_calls(file);
      files.push_back(file);
    }
    const uint64_t weight = weigh(case_index, sum);
    for (const auto& file : files) waiting_.push_back({file, weight});
    waiting_directories_.push_back(directory);
    waiting_bytes_ += bytes;
    if (bytes > 0 && waiting_bytes_ >= std::max(floor_bytes, cases_per_merge * bytes)) merge_waiting();
    return sum;
  }

  // The merged file is missing if nothing has arrived yet.
  void merge_waiting() {
    const auto merge = [&](std::vector<Profdata::Input> inputs) {
      if (is_file(merged_)) inputs.push_back({merged_});
      profdata_.merge(inputs, merged_);
    };
    // One damaged file fails the whole merge, so then each is tried alone.
    if (!waiting_.empty() && !succeeds([&] { merge(waiting_); })) {
      for (const auto& input : waiting_) {
        if (const Findings damage = findings_of([&] { merge({input}); }); !damage.empty()) drop(input.file, damage[0]);
      }
    }
    for (const auto& directory : std::exchange(waiting_directories_, {})) remove_tree(directory);
    waiting_.clear();
    waiting_bytes_ = 0;
  }

  void drop(const fs::path& file, const Finding& cause) {
    if (!cause.is(codes::corrupt_profile)) throw Failure(cause);
    damage_.push_back(cause.as_evidence_for(
        warning(codes::corrupt_profile,
                fmt::format("the raw profile {} is damaged, and was left out", file.filename().string()),
                "Its process was killed while it wrote, or something overwrote it: look for a stray write with "
                "-fsanitize=address.")));
  }

  uint64_t sum_of(const fs::path& file, size_t case_index) {
    if (sum_raw_counters(file).value_or(0) >= absurd_raw_count) {
      if (const size_t cleared = clear_absurd_counters(file); cleared > 0) {
        damage_.push_back(warning(
            codes::corrupt_profile,
            fmt::format("{} left {} with a value that no run can reach, which now counts as 0",
                        training_.cases()[case_index].name, counted(cleared, "counter")),
            "That is a memory error in the program: look for a stray write with -fsanitize=address. The other counts "
            "were kept."));
      }
    }
    // The name starts with the binary's build id.
    const uint64_t first = std::hash<std::string>()(file.filename().string().substr(0, 16));
    if (const auto sum = sum_raw_counters(file, [&](uint64_t index) { reach(case_index, first + index); })) return *sum;
    const CounterProfile read = profdata_.read({{file}});
    return total_count(training_.kind == ProfileKind::cs ? read.context_sensitive : read.functions);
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
    for (const auto& file : products_of(subject())) forget(file);
    if (foreign.empty()) return;
    const bool all = foreign.size() == build_ids_.size();
    findings_.push_back(make_finding(
        all ? Severity::error : Severity::warning, codes::build_id_mismatch,
        fmt::format("{} of the profile comes from a program that \"{}\" did not build (build id {})",
                    all ? "all" : "part", training_.tree_stage, join_some(foreign, 3)),
        "The workload runs another instrumented program, perhaps an old copy. Start the right one as ${binary}."));
  }

  Profdata profdata_;
  fs::path stray_;
  Descriptor stray_lock_;
  fs::path merged_;
  std::vector<Profdata::Input> waiting_;
  Paths waiting_directories_;
  uint64_t waiting_bytes_ = 0;
  // What had to be left out. It comes after the other findings.
  Findings damage_;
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
