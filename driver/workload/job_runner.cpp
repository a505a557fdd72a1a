#include "driver/workload/job_runner.hpp"

#include <algorithm>
#include <list>

#include "driver/util/shell.hpp"
#include "driver/workload/running_job.hpp"

namespace pgo {
namespace {

// Of the output of jobs that went well, so that thousands of them do not fill the disk.
constexpr size_t kept_per_job = 2048;
constexpr size_t kept_in_all = 32768;
// Larger output is compared exactly as it is.
constexpr size_t largest_normalized_output = size_t{64} << 20U;

// When each file last changed. An output may be one file, a directory or a glob.
using ChangeTimes = std::map<fs::path, int64_t>;

ChangeTimes change_times_of(const fs::path& output) {
  ChangeTimes times;
  for (const auto& file : glob_files("/", output)) times[file] = change_time(file);
  return times;
}

Paths written_since(const fs::path& output, const ChangeTimes& before) {
  Paths files;
  for (const auto& [file, time] : change_times_of(output)) {
    if (const auto earlier = before.find(file); earlier == before.end() || earlier->second != time)
      files.push_back(file);
  }
  return files;
}

class JobRunner {
 public:
  JobRunner(const Workload& workload, const std::vector<Job>& jobs, Runner& runner, const RunOptions& options,
            WorkloadHooks& hooks)
      : workload_(workload),
        jobs_(jobs),
        runner_(runner),
        options_(options),
        hooks_(hooks),
        summary_log_(runner.new_log(options.log_name)),
        unfinished_(workload.cases.size()) {
    result_.cases.resize(workload.cases.size());
    for (const auto& job : jobs) ++unfinished_[job.case_index];
    append_file(summary_log_, "");
  }

  WorkloadResult run() {
    for (size_t first = 0; first < jobs_.size();) {
      size_t end = first;
      std::vector<size_t> cases;
      for (; end < jobs_.size() && share_batch(jobs_[first], jobs_[end]); ++end) {
        if (cases.empty() || cases.back() != jobs_[end].case_index) cases.push_back(jobs_[end].case_index);
      }
      hooks_.batch_started(cases);
      run_batch(first, end);
      hooks_.batch_ended(cases);
      first = end;
    }
    return std::move(result_);
  }

 private:
  struct Slot {
    size_t number;
    std::map<std::string, ChangeTimes> outputs_before;
    std::unique_ptr<RunningJob> running;
  };

  const Case& case_of(const Job& job) const { return workload_.cases[job.case_index]; }
  // ctest runs its own tests side by side.
  bool may_overlap(const Job& job) const {
    return case_of(job).parallel && !case_of(job).ctest && hooks_.allows_parallel();
  }
  bool share_batch(const Job& a, const Job& b) const {
    return a.case_index == b.case_index || (may_overlap(a) && may_overlap(b) && case_of(a).weight == case_of(b).weight);
  }

  void run_batch(size_t next, size_t end) {
    const size_t width = may_overlap(jobs_[next]) ? static_cast<size_t>(runner_.jobs()) : 1;
    std::list<Slot> slots;
    while (next < end || !slots.empty()) {
      while (next < end && slots.size() < width) slots.push_back(start(next++));
      std::vector<Process*> processes;
      double pause = hooks_.tick_seconds();
      for (const auto& slot : slots) {
        std::ranges::copy(slot.running->processes(), std::back_inserter(processes));
        if (slot.running->is_polling()) pause = std::min(pause, 0.01);
      }
      Process::wait(processes, pause);
      hooks_.tick();
      runner_.progress().tick();
      slots.remove_if([&](const Slot& slot) {
        if (!slot.running->step()) return false;
        finish(slot);
        return true;
      });
    }
  }

  Slot start(size_t number) {
    Job job = jobs_[number];
    const Case& definition = case_of(job);
    Slot slot{number, {}, nullptr};
    for (const auto& [name, file] : job.outputs) slot.outputs_before[name] = change_times_of(file);
    // ctest prints timings, so only its verdict can be compared.
    if (!options_.observe_into.empty() && !definition.ctest) {
      fs::create_directories(options_.observe_into);
      (job.client ? *job.client : job.command).output = options_.observe_into / fmt::format("{}.txt", number);
    }
    slot.running = std::make_unique<RunningJob>(std::move(job), definition, hooks_,
                                                runner_.new_log(fmt::format("{}-{}", options_.log_name, number)));
    if (options_.journal) journal(slot.running->job());
    return slot;
  }

  void journal(const Job& job) {
    if (job.repetition > 0) return;
    const Case& definition = case_of(job);
    std::string line = fmt::format("rm -rf {0} && mkdir -p {0} && ", shell_quote(job.scratch.string()));
    if (job.client) {
      line += fmt::format("{{ {} & sleep 1; {}; pkill -{} -P $!; wait; }}", job.command.to_shell(),
                          job.client->to_shell(), definition.server.value_or(Server{}).stop_signal);
    } else {
      line += job.command.to_shell();
    }
    if (definition.exit_codes != std::vector{0}) line += " || true";
    runner_.journal(definition.repeat == 1 ? line
                                           : fmt::format("for _ in $(seq {}); do {}; done", definition.repeat, line));
  }

  void finish(const Slot& slot) {
    const RunningJob& running = *slot.running;
    const Job& job = running.job();
    runner_.count_memory(running.exit());
    result_.seconds += running.exit().seconds;
    result_.cases[job.case_index].seconds += running.exit().seconds;
    ++result_.cases[job.case_index].runs;
    if (job.repetition == 0) append(result_.findings, running.findings());
    if (options_.observe_into.empty())
      require_outputs(slot);
    else
      observe(slot);

    for (const auto& log : running.logs()) {
      hooks_.job_ended(job, log);
      if (const std::string text = read_tail(log, kept_per_job);
          !text.empty() && fs::file_size(summary_log_) < kept_in_all) {
        append_file(summary_log_, fmt::format("--- {}\n{}\n", case_of(job).name, text));
      }
      fs::remove(log);
    }
    remove_tree(job.scratch);
    if (options_.show_progress && jobs_.size() > 1) runner_.progress().advance(++finished_, jobs_.size());
    if (--unfinished_[job.case_index] == 0) hooks_.case_ended(job.case_index);
  }

  void require_outputs(const Slot& slot) const {
    const Job& job = slot.running->job();
    for (const auto& [name, file] : job.outputs) {
      const ChangeTimes& before = slot.outputs_before.at(name);
      const bool may_be_old = !options_.needs_fresh_outputs || before.empty();
      if (!written_since(file, may_be_old ? ChangeTimes{} : before).empty() || (may_be_old && fs::exists(file)))
        continue;
      fail(codes::workload_failed,
           fmt::format("{}: the command succeeded, but did not make {}", case_of(job).name, file.string()),
           "Mend the command or \"outputs\". A relative path starts at the command's cwd.");
    }
  }

  std::string digest_of(const fs::path& file) const {
    if (fs::file_size(file) > largest_normalized_output) return hash_file(file);
    std::string text = read_file(file);
    for (const auto& ignored : options_.ignored_text) text = replace_all(text, ignored, "");
    return hash_text(text);
  }

  void observe(const Slot& slot) {
    const Job& job = slot.running->job();
    const std::string who =
        job.repetition == 0 ? case_of(job).name : fmt::format("{} (run {})", case_of(job).name, job.repetition + 1);
    // A replay has many jobs under one name, and they print nothing.
    if (const fs::path& output = (job.client ? *job.client : job.command).output;
        !output.empty() && !case_of(job).replay) {
      result_.observed["stdout of " + who] += digest_of(output);
      result_.kept["stdout of " + who] = output;
    }
    result_.observed["exit status of " + who] += std::to_string(slot.running->exit().status());
    for (const auto& [name, file] : job.outputs) {
      // A file that an earlier build left there proves nothing about this one.
      std::string digests;
      for (const auto& written : written_since(file, slot.outputs_before.at(name))) digests += digest_of(written);
      result_.observed[fmt::format("{} of {}", name, who)] += digests.empty() ? std::string(not_written) : digests;
    }
  }

  const Workload& workload_;
  const std::vector<Job>& jobs_;
  Runner& runner_;
  const RunOptions& options_;
  WorkloadHooks& hooks_;
  fs::path summary_log_;
  std::vector<size_t> unfinished_;
  size_t finished_ = 0;
  WorkloadResult result_;
};

}  // namespace

WorkloadResult run_jobs(const Workload& workload, const std::vector<Job>& jobs, Runner& runner,
                        const RunOptions& options, WorkloadHooks* hooks) {
  WorkloadHooks none;
  return JobRunner(workload, jobs, runner, options, hooks != nullptr ? *hooks : none).run();
}

}  // namespace pgo
