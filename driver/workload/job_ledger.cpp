#include "driver/workload/job_ledger.hpp"

#include <algorithm>
#include <ranges>

#include "driver/util/pattern.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/score.hpp"

namespace pgo {
namespace {

// Limits on the log text that is kept from successful jobs, so that thousands of them do not fill the disk.
constexpr size_t kept_per_job = 2048;
constexpr size_t kept_in_all = 32768;
// Larger output is compared exactly as it is.
constexpr size_t largest_normalized_output = size_t{64} << 20U;
// Of an output that varies, so much is compared line by line at its start, and so much at its end.
constexpr size_t compared_by_line = size_t{1} << 14U;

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

// Such a line may come out the same in every run of one build, and otherwise in those of a faster one.
bool tells_a_time(std::string_view line) {
  static const Pattern pattern(R"((?i)\d\s*([mnu]?s|secs?|seconds|min)\b|/s(ec)?\b|\d:\d\d|time|elapsed|took|per sec)");
  return line.find_first_of("0123456789") != std::string_view::npos && pattern.is_in(line);
}

// The figures by which a program tells its own time. With more than a few, they are its data, and stay.
std::string without_durations(std::string_view text) {
  constexpr size_t most_durations = 16;
  static const std::string unit =
      R"( *(?:(?:[mnu]|µ)?s|[mnu]?secs?|(?:milli|micro)?seconds?|min|fps|[a-z]*/s(?:ec)?)\b)";
  static const Pattern duration(fmt::format(
      R"((?i) *\b(?:(?:took|elapsed|time|duration)\b[^\w\n]{{0,8}}\d[\d.,:]*(?:{0})?|\d[\d.,]*{0}))", unit));
  std::string masked;
  std::string_view rest = text;
  for (size_t found = 0; found <= most_durations; ++found) {
    const auto match = duration.find(rest);
    if (match.empty()) return masked.append(rest);
    masked.append(rest.begin(), match[0].begin()).append("#");
    rest = {match[0].end(), rest.end()};
  }
  return std::string(text);
}

void mask_durations_near_the_ends(std::string& text) {
  const size_t head = std::min(text.find('\n', compared_by_line), text.size());
  const size_t tail = text.size() < head + compared_by_line ? head : text.rfind('\n', text.size() - compared_by_line);
  text.replace(tail, text.size(), without_durations(std::string_view(text).substr(tail)));
  text.replace(0, head, without_durations(std::string_view(text).substr(0, head)));
}

fs::path name_on_every_side(const fs::path& file, const fs::path& cwd, const Paths& trees) {
  const auto tree = std::ranges::find_if(trees, [&](const fs::path& each) { return is_within(file, each); });
  return tree == trees.end() ? file.lexically_relative(cwd) : "${build}" / file.lexically_relative(*tree);
}

// Whether the program under test is the server, and has no part in the client.
bool only_serves(const Job& job) {
  const auto runs_it = [](const Command& command) {
    const std::string words = join(command.argv, " ");
    const auto build = command.env.find("PGO_BUILD");
    return contains(words, "PGO_B") || (build != command.env.end() && contains(words, build->second.value_or("")));
  };
  return job.client && runs_it(job.command) && !runs_it(*job.client);
}

}  // namespace

Paths files_named_by(const Command& command) {
  Paths files;
  for (const auto& argument : command.argv | std::views::drop(1)) {
    // It may be shell text.
    Strings words = shell_split(argument);
    add_once(words, argument);
    for (const auto& word : words) {
      files.push_back(resolve(command.cwd, expand_home(word.substr(word.find('=') + 1))));
      if (word.size() > 2 && word.starts_with('-')) files.push_back(resolve(command.cwd, word.substr(2)));
    }
  }
  return files;
}

JobLedger::JobLedger(const Workload& workload, const std::vector<Job>& jobs, Runner& runner, RunOptions options,
                     WorkloadHooks& hooks)
    : workload_(workload),
      jobs_(jobs),
      runner_(runner),
      options_(std::move(options)),
      hooks_(hooks),
      summary_log_(runner.new_log(options_.log_name)),
      unfinished_(workload.cases.size()) {
  result_.cases.resize(workload.cases.size());
  for (const auto& job : jobs) ++unfinished_[job.case_index];
  append_file(summary_log_, "");
}

StartedJob JobLedger::start(size_t number, std::optional<int> core) {
  Job job = jobs_.at(number);
  job.command.core = core;
  if (job.client) job.client->core = core;
  const Case& definition = case_of(job);
  StartedJob started;
  for (const auto& [name, file] : job.outputs) started.outputs_before[name] = change_times_of(file);
  // ctest prints timings, so only its verdict can be compared.
  if (!options_.observe_into.empty() && !definition.ctest) {
    fs::create_directories(options_.observe_into);
    (job.client ? *job.client : job.command).output = options_.observe_into / fmt::format("{}.txt", number);
    Paths others = definition.replay ? Paths{} : files_named_by(job.command);
    if (!definition.parallel) append(others, options_.seen_written);
    for (const auto& file : others) started.others_before[file] = is_file(file) ? change_time(file) : 0;
  }
  started.running = std::make_unique<RunningJob>(std::move(job), definition, hooks_,
                                                 runner_.new_log(fmt::format("{}-{}", options_.log_name, number)));
  if (options_.journal) journal(started.running->job());
  return started;
}

void JobLedger::journal(const Job& job) {
  if (job.repetition > 0) return;
  const Case& definition = case_of(job);
  std::string line = fmt::format("rm -rf {0} && mkdir -p {0} && ", shell_quote(job.scratch.string()));
  if (job.client) {
    line += fmt::format("{{ {} & sleep 1; {}; pkill -{} -P $!; wait; }}", job.command.to_shell(),
                        job.client->to_shell(), definition.server->stop_signal);
  } else {
    line += job.command.to_shell();
  }
  if (definition.exit_codes != std::vector{0}) line += " || true";
  runner_.journal(definition.repeat == 1 ? line
                                         : fmt::format("for _ in $(seq {}); do {}; done", definition.repeat, line));
}

void JobLedger::finish(const StartedJob& started) {
  RunningJob& running = *started.running;
  const Job& job = running.job();
  runner_.count_memory(running.exit());
  result_.seconds += running.exit().seconds;
  result_.seconds_stopping_servers += running.seconds_stopping();
  for (const Process* process : running.processes()) {
    result_.processor_time.add(process->processor_time());
    if (process == running.processes().at(0) || !only_serves(job))
      result_.cases[job.case_index].processor_seconds += process->processor_time().total() / running.slowness();
    result_.peak_bytes = std::max(result_.peak_bytes, process->exit().peak_bytes);
  }

  result_.cases[job.case_index].seconds += running.exit().seconds;
  ++result_.cases[job.case_index].runs;
  if (job.repetition == 0) append(result_.findings, running.findings());
  if (options_.observe_into.empty())
    require_outputs(started);
  else
    observe(started);
  for (const auto& log : running.logs()) {
    hooks_.job_ended(job, log);
    if (const std::string text = read_tail(log, kept_per_job);
        !text.empty() && fs::file_size(summary_log_) < kept_in_all)
      append_file(summary_log_, fmt::format("--- {}\n{}\n", case_of(job).name, text));
    fs::remove(log);
  }
  remove_tree(job.scratch);
  if (options_.show_progress && jobs_.size() > 1) runner_.progress().advance(++finished_, jobs_.size());
  if (--unfinished_[job.case_index] == 0) hooks_.case_ended(job.case_index);
}

void JobLedger::require_outputs(const StartedJob& started) const {
  const Job& job = started.running->job();
  for (const auto& [name, file] : job.outputs) {
    const ChangeTimes& before = started.outputs_before.at(name);
    const bool may_be_old = !options_.needs_fresh_outputs || before.empty();
    if (!written_since(file, may_be_old ? ChangeTimes{} : before).empty() || (may_be_old && fs::exists(file))) continue;
    fail(codes::workload_failed,
         fmt::format("{}: the command succeeded, but did not make {}", case_of(job).name, file.string()),
         "Correct the command or \"outputs\". A relative path starts at the command's cwd.");
  }
}

void JobLedger::observe_file(const std::string& what, const fs::path& file) {
  if (fs::file_size(file) > largest_normalized_output) {
    result_.observed[what] += hash_file(file);
    return;
  }
  std::string text = read_file(file);
  for (const auto& ignored : options_.ignored_text) text = replace_all(text, ignored, "");
  if (!options_.score_pattern.empty()) text = without_score_lines(text, options_.score_pattern);
  const bool is_binary = contains(text, {"\0", 1});
  if (!is_binary) mask_durations_near_the_ends(text);
  result_.observed[what] += hash_text(text);
  if (is_binary) return;
  for (const auto line : split_lines(text)) {
    const auto start = static_cast<size_t>(line.data() - text.data());
    const bool is_near_an_end = start < compared_by_line || start + compared_by_line > text.size();
    if (is_near_an_end && !trim(line).empty() && !tells_a_time(line))
      result_.lines[what].insert(std::hash<std::string_view>()(line));
  }
}

void JobLedger::observe_undeclared(const StartedJob& started, const std::string& who) {
  const Job& job = started.running->job();
  std::map<std::string, fs::path> written;
  for (const auto& [file, before] : started.others_before) {
    if (is_file(file) && change_time(file) != before &&
        !is_within(file, options_.observe_into.parent_path().parent_path()))
      written[name_on_every_side(file, job.command.cwd, options_.trees)] = file;
  }
  for (const auto& file : files_below(job.scratch, [](const fs::path& each) { return each.filename() == ".outside"; }))
    written["${scratch}" / file.lexically_relative(job.scratch)] = file;
  for (const auto& [name, file] : written) {
    const std::string what = fmt::format("{} of {}", name, who);
    if (result_.observed.contains(what) || !is_file(file)) continue;
    observe_file(what, file);
    result_.undeclared.insert(what);
  }
}

void JobLedger::observe(const StartedJob& started) {
  const RunningJob& running = *started.running;
  const Job& job = running.job();
  const fs::path& output = (job.client ? *job.client : job.command).output;
  if (!job.client || workload_.compares_servers) observe_outputs(started, output);
  if (options_.score_pattern.empty()) return;
  Paths printed = running.logs();
  printed.push_back(output);
  if (const auto score = find_score(printed, options_.score_pattern))
    result_.cases[job.case_index].scores.push_back(*score);
}

void JobLedger::observe_outputs(const StartedJob& started, const fs::path& output) {
  const RunningJob& running = *started.running;
  const Job& job = running.job();
  const std::string who =
      job.repetition == 0 ? case_of(job).name : fmt::format("{} (run {})", case_of(job).name, job.repetition + 1);
  // A replay has many jobs under one name, and they print nothing.
  if (!output.empty() && !case_of(job).replay) {
    observe_file("stdout of " + who, output);
    result_.kept["stdout of " + who] = output;
  }
  result_.observed["exit status of " + who] += std::to_string(running.exit().status());
  for (const auto& [name, file] : job.outputs) {
    // A file that an earlier build left there proves nothing about this one.
    const std::string what = fmt::format("{} of {}", name, who);
    const Paths written = written_since(file, started.outputs_before.at(name));
    for (const auto& each : written) observe_file(what, each);
    if (written.empty()) result_.observed[what] += not_written;
  }
  // A recipe that lists a case's outputs has said which files matter.
  if (job.outputs.empty() && !case_of(job).ctest && !case_of(job).replay) observe_undeclared(started, who);
}

}  // namespace pgo
