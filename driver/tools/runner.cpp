#include "driver/tools/runner.hpp"

#include <algorithm>
#include <csignal>
#include <memory>

#include "driver/tools/log_excerpt.hpp"
#include "driver/util/clock.hpp"
#include "driver/util/machine.hpp"

namespace pgo {

namespace {

constexpr double share_for_looking = 0.01;
// Recursive Make with libtool nests about 20 deep.
constexpr size_t deepest_chain = 64;
constexpr size_t spare_processes = 400;
constexpr size_t processes_for_a_job = 50;

// Gives a variable another value for as long as it lives.
template <typename Value>
class Override {
 public:
  Override(Value& variable, Value value) : variable_(variable), usual_(std::exchange(variable, std::move(value))) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = std::move(usual_); }

 private:
  Value& variable_;
  Value usual_;
};

// Resident sizes count a shared library once for each process, so a sum that looks too large is taken again.
uint64_t private_bytes(const std::vector<ProcessFacts>& processes) {
  uint64_t kibibytes = 0;
  for (const auto& process : processes) {
    const std::string sums = read_proc_file(fmt::format("/proc/{}/smaps_rollup", process.pid));
    kibibytes += parse_integer<uint64_t>(trim(between(sums, "Pss_Anon:", "kB"))).value_or(0);
  }
  return kibibytes * 1024;
}

// "make > sh > cc > cc > ... > cc (70 deep)"
std::string chain_to(const ProcessFacts& last, const std::vector<ProcessFacts>& processes) {
  constexpr size_t shown = 10;
  Strings names;
  for (auto at = std::ranges::find(processes, last.pid, &ProcessFacts::pid); at != processes.end();
       at = std::ranges::find(processes, at->parent, &ProcessFacts::pid))
    names.insert(names.begin(), printable(at->name));
  const size_t depth = names.size();
  if (depth <= shown) return join(names, " > ");
  names.resize(shown);
  return fmt::format("{} > ... > {} ({} deep)", join(names, " > "), printable(last.name), depth);
}

// Tells when a build's processes have grown far past the run's budget, and are about to take the machine down.
std::optional<Finding> find_runaway(const std::vector<ProcessFacts>& processes, int jobs) {
  if (processes.empty()) return std::nullopt;
  const auto stopped = [&](const std::string& problem, const ProcessFacts& culprit, const char* fix) {
    return error(codes::runaway_build,
                 fmt::format("the build was stopped, as {}: {}", problem, chain_to(culprit, processes)), fix);
  };
  std::map<pid_t, size_t> depths;
  uint64_t resident = 0;
  size_t working = 0;
  for (const auto& process : processes) {
    depths[process.pid] = depths[process.parent] + 1;
    resident += process.resident_bytes;
    // Under an unlimited `make -j`, each file has a launcher that only waits for its turn.
    working += process.name == "pgo-launcher" ? 0 : 1;
  }
  if (depths[processes.back().pid] > deepest_chain)
    return stopped("its programs start each other without end", processes.back(),
                   "Look in that chain for a script that finds itself on PATH, or a rule that calls itself.");
  if (working > spare_processes + (processes_for_a_job * static_cast<size_t>(jobs)))
    return stopped(fmt::format("it ran {} processes at once under -j {}", working, jobs), processes.back(),
                   "Look in that chain for what starts them. If the build needs that many, raise -j.");

  const uint64_t limit = std::min(2 * usable_memory(), machine_memory() / 20 * 19);
  const uint64_t used = resident > limit ? private_bytes(processes) : 0;
  if (used <= limit) return std::nullopt;
  return stopped(
      fmt::format("it held {} of memory, and the run has {}", format_bytes(used), format_bytes(usable_memory())),
      *std::ranges::max_element(processes, {}, &ProcessFacts::resident_bytes),
      "That chain ends in the largest process. Lower -j, or raise --memory if the machine has more.");
}

// "cc1plus in gcc/cp"
std::string describe_busiest(const std::vector<ProcessFacts>& processes, const Command& command) {
  const auto has_children = [&](const ProcessFacts& each) {
    return std::ranges::count(processes, each.pid, &ProcessFacts::parent) > 0;
  };
  const auto busiest = std::ranges::max_element(
      processes, {}, [&](const ProcessFacts& each) { return std::pair(!has_children(each), each.seconds); });
  if (busiest == processes.end()) return "";
  if (busiest->name == "pgo-launcher") return "waiting for a free core";
  std::error_code gone;
  const fs::path place = fs::read_symlink(fmt::format("/proc/{}/cwd", busiest->pid), gone);
  if (command.cwd.empty() || place == command.cwd || !is_within(place, command.cwd)) return busiest->name;
  return fmt::format("{} in {}", busiest->name, place.lexically_relative(command.cwd).string());
}

void look_after(const ToolRun& run, const Process& process, const Runner& runner) {
  const std::vector<ProcessFacts> processes = process.remaining();
  if (const std::optional<Finding> runaway = find_runaway(processes, runner.jobs())) {
    process.kill_all();
    throw Failure(run.blame(*runaway));
  }
  runner.progress().detail(describe_busiest(processes, run.command));
}

// Stops a tool that prints the same lines without end, before it fills the disk.
void stop_if_log_runs_away(const ToolRun& run, std::unique_ptr<Process>& process) {
  if (!is_runaway_log(run.log)) return;
  process.reset();
  constexpr uintmax_t kept = 65536;
  const std::string tail = read_tail(run.log, kept);
  const auto lines = split_lines(tail);
  fs::resize_file(run.log, kept);
  throw Failure(run.blame(
      error(codes::tool_crashed,
            fmt::format("{} was stopped, as it printed the same without end: {}", run.tool(),
                        shorten(printable(lines.at(lines.size() / 2)), 200)),
            "The command repeats the fault. Try another release with --llvm, and report it to the tool's authors.")));
}

}  // namespace

bool ToolRun::logged(const Strings& marks) const { return !log_lines_with(log, marks, 1).empty(); }

Finding ToolRun::blame(Finding finding) const {
  finding.command = command.to_shell();
  finding.excerpt = log_excerpt(log);
  finding.log = log;
  return finding;
}

Finding ToolRun::diagnose(Finding finding) const {
  if (const auto full = full_disk(log.parent_path())) return blame(*full);
  if (logged({"No space left on device", "Disk quota exceeded"})) {
    return blame(error(codes::disk_full, fmt::format("{} ran out of disk space", tool()),
                       "Free some space and run again: finished stages are kept."));
  }
  if (exit.start_error != 0) {
    return blame(error(codes::missing_tool, fmt::format("{} {}", command.argv[0], exit.describe()),
                       "Install it, or correct its permissions. `pgo-driver doctor` lists what is needed."));
  }
  // When a child of Ninja or clang is killed, only the log shows it.
  if (exit.signal == SIGKILL || logged({"unable to execute command: Killed", "LLVM ERROR: out of memory",
                                        "std::bad_alloc", "FAILED: [code=137]"})) {
    finding =
        blame(error(codes::tool_crashed,
                    fmt::format("{}, or a program that it ran, was killed or ran out of memory (it used {} of {})",
                                tool(), format_bytes(exit.peak_bytes), format_bytes(usable_memory())),
                    "Lower -j, close other programs, or use a machine with more memory."));
    finding.limit_reached = Finding::Limit::memory;
    return finding;
  }
  if (exit.signal != 0 || logged({"PLEASE submit a bug report", "failed due to signal"})) {
    return blame(
        error(codes::tool_crashed,
              exit.signal != 0 ? fmt::format("{} crashed: it {}", tool(), exit.describe())
                               : fmt::format("a compiler or linker crashed under {}", tool()),
              "The command repeats the crash. Try another release with --llvm, and report it to the tool's authors."));
  }
  if (command.confinement && !refused_writes_in(log).empty())
    finding.fix +=
        " The project's commands can write only into the work directory. If they must write elsewhere, name "
        "that place in the recipe's \"writable\".";
  return blame(std::move(finding));
}

void ToolRun::require(const Code& code, std::string message, std::string fix) const {
  if (!exit.ok()) throw Failure(diagnose(error(code, std::move(message), std::move(fix))));
}

Strings refused_writes_in(const fs::path& log) {
  // CMake's own file commands give no reason.
  return log_lines_with(
      log, {"Permission denied", "Read-only file system", "Error copying", "Error creating directory", "Error renaming",
            "failed to update", "failed to create symbolic link", "open file for write", "failed to open for writing"});
}

std::optional<Finding> full_disk(const fs::path& path) {
  if (free_disk(path) >= mebibyte / 4) return std::nullopt;
  return error(codes::disk_full, fmt::format("the disk that holds {} is full", path.string()),
               "Free some space and run again: finished stages are kept.");
}

void require_success(const ToolRun& run) {
  run.require(codes::tool_failed, fmt::format("{} {}", run.tool(), run.exit.describe()),
              "The lines above give the tool's reason, and the command repeats it.");
}

void Runner::reporting_to(Progress& progress, const std::function<void()>& work) {
  const Override reporting(progress_, &progress);
  work();
}

void Runner::confined(Confinement confinement, const std::function<void()>& work) {
  const Override confining(confinement_, std::optional(std::move(confinement)));
  work();
}

fs::path Runner::new_log(std::string_view name) const {
  fs::create_directories(log_directory_);
  fs::path log = log_directory_ / (replace_all(name, "/", "_") + ".log");
  fs::remove(log);
  return log;
}

ToolRun Runner::inspect(std::string_view log_name, const Command& command, const Watch& watch) {
  return wait_for(command, new_log(log_name), watch, false);
}

ToolRun Runner::wait_for(const Command& command, const fs::path& log, const Watch& watch, bool may_run_away) {
  ToolRun run{command, log, {}};
  if (confinement_) {
    run.command.confinement = confinement_;
    confined_logs_.push_back(log);
  }
  auto process = std::make_unique<Process>(run.command, log);
  const Stopwatch clock;
  double next_look = 0.1;
  while (!process->exited()) {
    Process::wait({process.get()}, 0.1);
    if (may_run_away) stop_if_log_runs_away(run, process);
    if (confinement_ && clock.seconds() >= next_look) {
      const Stopwatch looking;
      look_after(run, *process, *this);
      next_look = clock.seconds() + (looking.seconds() / share_for_looking);
    }
    if (watch) watch(log);
    progress_->tick();
  }
  progress_->detail("");
  count_memory(run.exit = process->exit());
  return run;
}

ToolRun Runner::run(std::string_view log_name, const Command& command, const Watch& watch) {
  journal(command.to_shell());
  return wait_for(command, new_log(log_name), watch, true);
}

std::vector<ToolRun> Runner::run_all(const std::vector<std::pair<std::string, Command>>& by_log_name, size_t width) {
  std::vector<ToolRun> runs;
  std::map<size_t, std::unique_ptr<Process>> running;
  for (bool failed = false; !running.empty() || (!failed && runs.size() < by_log_name.size());) {
    while (!failed && running.size() < width && runs.size() < by_log_name.size()) {
      const auto& [log_name, command] = by_log_name[runs.size()];
      journal(command.to_shell());
      runs.push_back({command, new_log(log_name), {}});
      running[runs.size() - 1] = std::make_unique<Process>(command, runs.back().log);
    }
    std::vector<Process*> processes;
    processes.reserve(running.size());
    for (const auto& [index, process] : running) processes.push_back(process.get());
    Process::wait(processes, 0.1);
    progress_->tick();
    for (auto& [index, process] : running) stop_if_log_runs_away(runs[index], process);
    std::erase_if(running, [&](const auto& entry) {
      if (!entry.second->exited()) return false;
      count_memory(runs[entry.first].exit = entry.second->exit());
      failed = failed || !entry.second->exit().ok();
      return true;
    });
    if (by_log_name.size() > width) progress_->advance(runs.size() - running.size(), by_log_name.size());
  }
  return runs;
}

ToolRun Runner::require(std::string_view log_name, const Command& command) {
  ToolRun result = run(log_name, command);
  require_success(result);
  return result;
}

}  // namespace pgo
