#include "stages/benchmark/warm_up.hpp"

#include <unistd.h>

#include "driver/model/observations.hpp"
#include "driver/tools/perf.hpp"
#include "driver/util/read_watch.hpp"

namespace pgo {
namespace {

// About 2,000 samples a second.
constexpr double sampling_overhead = 0.02;
constexpr size_t most_runs = 50;

// A file that is open only for a moment escapes the BehaviourWatch, so the user's directories are watched as well.
Paths written_files(ReadWatch& watch, fs::file_time_type start) {
  const ReadWatch::Accesses& accesses = watch.accesses();
  Paths files(accesses.written.begin(), accesses.written.end());
  std::ranges::copy_if(accesses.read, std::back_inserter(files),
                       [&](const fs::path& file) { return !is_file(file) || fs::last_write_time(file) >= start; });
  // The driver's own output may be going to a file there.
  std::erase_if(files, [](const fs::path& file) {
    std::error_code gone;
    return fs::equivalent(file, "/proc/self/fd/1", gone) || fs::equivalent(file, "/proc/self/fd/2", gone);
  });
  return files;
}

std::set<fs::path> working_directories(const Workload& workload) {
  std::set<fs::path> directories;
  for (const auto& each : workload.cases) {
    if (each.cwd.placeholders().empty()) directories.insert(each.cwd.path());
  }
  return watchable(directories);
}

// An argument may name a directory for the results, or the start of their names, where nothing is watched.
Paths written_under(const std::set<fs::path>& named, const std::set<fs::path>& watched, const fs::path& work,
                    fs::file_time_type start) {
  Paths files;
  for (const auto& path : named) {
    const auto holds_it = [&](const fs::path& directory) { return is_within(path, directory); };
    const bool is_busy = is_folder(path) && watchable({path}).empty();
    if (is_busy || holds_it(work) || is_within(work, path) || std::ranges::any_of(watched, holds_it) ||
        path.native().find_first_of("*?[") != std::string::npos)
      continue;
    std::ranges::copy_if(glob_files("/", path.string() + (is_folder(path) ? "" : "?*"), holds_no_inputs),
                         std::back_inserter(files),
                         [&](const fs::path& file) { return fs::last_write_time(file) >= start; });
  }
  return files;
}

WarmSide warm_up_side(size_t side, const WarmUpRequest& request, BenchmarkRunner& runner, const Workspace& workspace,
                      Findings& findings) {
  BehaviourWatch watch(workspace.directory);
  const Stopwatch clock;
  WorkloadResult sum = runner.run_first(side, watch);
  append(findings, sum.findings);
  if (side == 0) request.after_first_run(clock.seconds());
  // The first run may have waited for the disk, as no later one will.
  double least_waiting = watch.behaviour(sum).waiting;
  size_t runs = 1;
  for (; runs < most_runs &&
         clock.seconds() * static_cast<double>(runs + 1) < request.seconds_per_side * static_cast<double>(runs);
       ++runs) {
    const WorkloadResult more = runner.run(side, &watch);
    sum.seconds += more.seconds;
    sum.processor_time.add(more.processor_time);
    least_waiting = std::min(least_waiting, std::max(0.0, 1 - (more.processor_time.total() / more.seconds)));
  }
  Behaviour behaviour = watch.behaviour(sum);
  behaviour.waiting = std::min(behaviour.waiting, least_waiting);
  const auto count = static_cast<double>(runs);
  return {behaviour,
          sum.seconds / count,
          {sum.processor_time.user / count, sum.processor_time.kernel / count},
          TimeSamples(request.sides[side].tree),
          sum.seconds_stopping_servers};
}

}  // namespace

WarmUp warm_up(const WarmUpRequest& request, BenchmarkRunner& runner, const Workspace& workspace) {
  const perf::Probe& probe = perf::probe_samples();
  WarmUp result{.not_sampled = probe.problem};
  // Samples only explain the result, so the benchmark goes on without them.
  const auto try_sampling = [&](const std::function<void()>& work) {
    const Findings problems = result.not_sampled.empty() ? findings_of(work) : Findings{};
    if (!problems.empty()) result.not_sampled = problems[0].message;
  };
  std::unique_ptr<perf::Recording> recording;
  try_sampling([&] {
    recording = std::make_unique<perf::Recording>(workspace.runner, probe.event.value_or(perf::Event{}),
                                                  sampling_overhead, workspace.directory);
  });

  std::map<uint64_t, size_t> sides_by_end;
  const auto start = fs::file_time_type::clock::now();
  const std::set<fs::path> watched = working_directories(request.workload);
  ReadWatch files(watched, holds_no_inputs, workspace.runner.progress());
  workspace.runner.reporting_to(files, [&] {
    for (size_t side = 0; side < request.sides.size(); ++side) {
      result.sides.push_back(warm_up_side(side, request, runner, workspace, result.findings));
      sides_by_end[monotonic_nanoseconds()] = side;
    }
  });
  Paths written = written_files(files, start);
  append(written, written_under(runner.named_paths(), watched, workspace.shared.parent_path(), start));
  if (std::string& shared = result.sides[0].behaviour.shared; shared.empty() && !written.empty())
    shared = "writes " + short_path(written[0]);
  runner.compare_also(written);

  try_sampling([&] {
    const auto driver = static_cast<uint32_t>(getpid());
    recording->finish([&](const AddressSpaces& spaces, const Sample& sample) {
      const auto side = sides_by_end.lower_bound(sample.time);
      if (sample.pid != driver && side != sides_by_end.end()) result.sides[side->second].samples.add(spaces, sample);
    });
  });

  return result;
}

}  // namespace pgo
