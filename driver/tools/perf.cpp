#include "driver/tools/perf.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "driver/formats/perf_data.hpp"
#include "driver/formats/perf_text.hpp"
#include "driver/formats/profile_kind.hpp"
#include "driver/tools/log_excerpt.hpp"

namespace pgo::perf {
namespace {

constexpr double seconds_per_sample = 10e-6;

Strings record_command(const Event& event, int frequency, const fs::path& file) {
  // The thread that watches for BPF programs takes a second to end.
  Strings argv{"perf", "record", "--no-buildid-cache", "--no-bpf-event", "-o", file};
  append(argv, event.options);
  if (frequency > 0) append(argv, {"-F", std::to_string(frequency)});
  if (!event.is_trace) append(argv, {"-k", "CLOCK_MONOTONIC"});
  return argv;
}

// Empty unless the system's settings are what kept perf from recording.
std::string refusal(const ToolRun& run) {
  if (!run.logged({"perf_event_paranoid", "No permission", "Operation not permitted", "Permission denied"})) return "";
  const fs::path setting = "/proc/sys/kernel/perf_event_paranoid";
  const int level = is_file(setting) ? parse_integer<int>(trim(read_file(setting))).value_or(0) : 0;
  if (level > 2 && geteuid() != 0) {
    return fmt::format(
        "kernel.perf_event_paranoid is {}, and perf needs 2 or less (an administrator can set it with sysctl)", level);
  }
  return "perf_event_open is forbidden, as it is in most containers (start the container with --cap-add PERFMON, and a "
         "seccomp profile that allows the call)";
}

Probe try_events(const std::vector<Event>& events, bool with_branches) {
  if (!find_program("perf")) return {std::nullopt, "perf is not on PATH (Debian: apt install linux-perf)"};
  const TemporaryDirectory scratch;
  const fs::path file = scratch.path() / "perf.data";
  Runner runner(scratch.path());
  std::string problem = with_branches ? "this processor, or the virtual machine on it, offers no branch records"
                                      : "perf recorded no sample";
  for (const auto& event : events) {
    Command command{record_command(event, event.frequency, file)};
    append(command.argv, {"--", "/bin/sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"});
    const ToolRun run = runner.inspect("probe", command);
    if (!run.exit.ok()) {
      if (const std::string reason = refusal(run); !reason.empty()) return {std::nullopt, reason};
      if (!with_branches) problem = "perf record fails: " + shorten(replace_all(log_excerpt(run.log), "\n", " "), 200);
      continue;
    }
    bool useful = false;
    const auto look = [&](const AddressSpaces&, const Sample& sample) {
      useful = useful || !with_branches || !sample.branches.empty();
    };
    // A recording that cannot be read is of no use either.
    succeeds([&] { read(file, look, runner); });
    if (useful) return {event};
    if (const auto recorded = query_program({"perf", "evlist", "-i", file}); recorded && with_branches) {
      problem =
          fmt::format("perf exits 0, but records {} without any branch", trim(between("\n" + *recorded, "\n", "\n")));
    }
  }
  return {std::nullopt, problem};
}

fs::path ask(Runner& runner, const std::string& name, const Strings& arguments, const fs::path& recording) {
  if (!find_program("perf"))
    fail(codes::missing_tool, fmt::format("perf is needed to read {}, and is not on PATH", recording.string()),
         "Install it (Debian: apt install linux-perf; Ubuntu: linux-tools-generic).");
  Command command{concatenated({{"perf"}, arguments, {"-f", "-i", perf_name_of(recording)}})};
  command.output = runner.new_log("perf-" + name + "-answer");
  const ToolRun run = runner.inspect("perf-" + name, command);
  run.require(codes::corrupt_profile, fmt::format("perf cannot read {}", recording.string()),
              "Record again, and let perf finish. A file from a newer perf needs that perf.");
  return command.output;
}

// The arguments that make perf print each sample, with its branches if the recording has any.
Strings sample_script(Runner& runner, const fs::path& recording) {
  const std::string events = read_file(ask(runner, "events", {"evlist", "-v"}, recording));
  if (contains(events, "arm_spe")) return {"script", "--itrace=bl1", "-F", "pid,brstack"};
  if (contains(events, "BRANCH_STACK") && !contains(events, "CALL_STACK")) return {"script", "-F", "pid,brstack"};
  return {"script", "-G", "-F", "pid,event,ip"};
}

}  // namespace

const Probe& probe_branches(bool single_branches) {
  // Intel LBR, AMD LbrExtV2 and Arm BRBE all answer to the first; Zen 3 has only the second.
  static const Probe stacks =
      try_events({{"hardware branch records", {"-e", "cycles:u", "-j", "any,u"}, 2999},
                  {"AMD branch sampling", {"-e", "cpu/branch-brs/u", "-c", "1000037", "-j", "any"}}},
                 true);
  if (stacks.event || !single_branches || !is_folder("/sys/bus/event_source/devices/arm_spe_0")) return stacks;
  static const Probe spe =
      try_events({{"Arm SPE", {"-e", "arm_spe_0/branch_filter=1/u", "-c", "20011"}, 0, true}}, true);
  return spe;
}

const Probe& probe_samples() {
  static const Probe probe = try_events({{"cpu-clock samples", {"-e", "cpu-clock:u"}, 9973}}, false);
  return probe;
}

Recording::Recording(Runner& runner, const Event& event, double overhead, const fs::path& place,
                     const std::string& part_size)
    : runner_(runner), directory_(fresh_directory(place / "recording")) {
  const fs::path file = directory_ / "perf.data";
  // perf starts its command once it has attached, and stops when that ends. With `cat` on a pipe as the command, the
  // driver sees when recording starts, and stops it by closing the pipe.
  const fs::path pipe = directory_ / "pipe";
  if (mkfifo(pipe.c_str(), 0600) != 0) throw_errno("cannot create", pipe);
  const int frequency =
      static_cast<int>(std::min<double>(event.frequency, std::max(100.0, overhead / seconds_per_sample)));
  run_.command.argv = record_command(event, frequency, file);
  if (!event.is_trace) append(run_.command.argv, {"--switch-output=" + part_size, "--no-no-buildid"});
  runner.journal("# the next commands run under: " + run_.command.to_shell());
  append(run_.command.argv, {"-p", std::to_string(getpid()), "--", "cat", pipe});
  run_.log = runner.new_log("perf-record");
  process_ = std::make_unique<Process>(run_.command, run_.log);
  while (keep_running_.get() < 0) {
    Process::wait({process_.get()}, 0.01);
    if (process_->exited()) {
      throw Failure(run_.blame(error(codes::tool_failed, "perf could not attach to the workload",
                                     "See its log, or choose \"method\": \"steps\".")));
    }
    keep_running_ = Descriptor(open(pipe.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  }
}

void Recording::drain(const SampleVisitor& visit) {
  // A complete file gets the time as the end of its name.
  for (const auto& part : glob_files(directory_, "perf.data.[0-9]*")) {
    if (!read_perf_part(part, spaces_, visit)) read(part, visit, runner_);
    fs::remove(part);
  }
}

Findings Recording::finish(const SampleVisitor& visit) {
  keep_running_ = Descriptor();
  while (!process_->exited()) {
    Process::wait({process_.get()}, 0.1);
    runner_.progress().tick();
  }
  run_.exit = process_->exit();
  require_success(run_);
  if (is_file(directory_ / "perf.data")) fs::rename(directory_ / "perf.data", directory_ / "perf.data.9");
  drain(visit);
  fs::remove_all(directory_);
  const Strings losses = log_lines_with(run_.log, {" and lost "}, 1);
  if (losses.empty()) return {};
  return {
      warning(codes::lost_counts, "perf could not keep up: " + losses[0], "Lower the stage's \"overhead\", or -j.")};
}

void read(const fs::path& file, const SampleVisitor& visit, Runner& runner) {
  const ProfileFormat format = read_profile_header(file).format;
  if (format == ProfileFormat::perftext) {
    read_perftext(file, visit);
  } else if (format == ProfileFormat::perf_script) {
    read_perf_script(file, visit);
  } else if (!read_perf_data(file, visit)) {
    const Strings arguments = concatenated({sample_script(runner, file), {"--show-mmap-events", "--show-task-events"}});
    const fs::path text = ask(runner, "script", arguments, file);
    read_perf_script(text, visit, read_file(ask(runner, "build-ids", {"buildid-list"}, file)));
    fs::remove(text);
  }
}

void convert_to_perftext(const fs::path& perf_data, const fs::path& output, Runner& runner) {
  // `perf buildid-list` exits 0 on a file that was cut short.
  read_perf_data(perf_data, [](const AddressSpaces&, const Sample&) {});
  // perf prints every sample again in each list of events. Readers ignore those lines, so they are dropped.
  const auto events = [&](const std::string& kind) {
    const fs::path all = ask(runner, kind, {"script", "--show-" + kind + "-events", "--no-itrace", "-G"}, perf_data);
    AtomicFile only(all);
    for_each_line(all, [&](std::string_view line) {
      if (contains(line, "PERF_RECORD_")) only.write(fmt::format("{}\n", line));
    });
    only.commit();
    return all;
  };
  write_perftext(output, {{"BUILDIDS", ask(runner, "build-ids", {"buildid-list"}, perf_data)},
                          {"MMAP", events("mmap")},
                          {"MAIN", ask(runner, "script", sample_script(runner, perf_data), perf_data)},
                          {"TASK", events("task")}});
}

}  // namespace pgo::perf
