#include "stages/benchmark/diagnosis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace pgo {
namespace {

constexpr double worthwhile_speedup = 1.05;
constexpr double clearly_slower = 0.98;
constexpr uint64_t fewest_samples = 20;
constexpr size_t most_changes = 10;

using SampleCounts = std::map<std::string, uint64_t>;

double sum_of(const SampleCounts& counts) {
  uint64_t sum = 0;
  for (const auto& [name, count] : counts) sum += count;
  return static_cast<double>(sum);
}

HotFunctions hottest_of(const SampleCounts& counts, double total) {
  ProfileCounts list;
  for (const auto& [name, count] : counts) {
    if (!name.empty()) list.push_back({name, 0, count});
  }
  HotFunctions functions = hot_functions(list, 5);
  for (auto& function : functions) function.share = static_cast<double>(function.count) / total;
  return functions;
}

TimeSplit split_of(const std::string& stage, const WarmSide& side) {
  const double busy = 1 - side.behaviour.waiting;
  const double total = side.processor_time.total();
  const double user = total > 0 ? busy * side.processor_time.user / total : 0;
  TimeSplit split{.stage = stage, .own = user, .kernel = busy - user, .waiting = side.behaviour.waiting};
  const TimeSamples& samples = side.samples;
  if (samples.total() == 0) return split;
  const double each = user / static_cast<double>(samples.total());
  split.own = each * sum_of(samples.functions());
  split.allocator = each * static_cast<double>(samples.allocator());
  split.libraries = each * sum_of(samples.libraries());
  if (!samples.libraries().empty())
    split.largest_library = std::ranges::max_element(samples.libraries(), {}, &SampleCounts::value_type::second)->first;
  return split;
}

// The samples in code that the training never ran.
SampleCounts untrained_in(const TimeSamples& samples, const std::set<std::string, std::less<>>& trained) {
  SampleCounts untrained = samples.cold_parts();
  for (const auto& [name, count] : samples.functions()) {
    if (!name.empty() && !trained.contains(name)) untrained[name] = count;
  }
  return untrained;
}

void add_training_coverage(const WarmUp& warm, const fs::path& trained_functions, Breakdown& breakdown) {
  std::set<std::string, std::less<>> trained;
  for (const auto& function : load_counts(trained_functions)) trained.emplace(bare_symbol(function.name));
  const TimeSamples& samples = warm.sides.back().samples;
  const double own = sum_of(samples.functions());
  if (own < fewest_samples) return;
  const SampleCounts untrained = untrained_in(samples, trained);
  breakdown.trained_share = 1 - (sum_of(untrained) / own);
  breakdown.untrained = hottest_of(untrained, own);
}

std::vector<FunctionChange> changes_between(const Measurement& measurement, const WarmUp& warm,
                                            const Breakdown& breakdown) {
  const SampleCounts& before = warm.sides.front().samples.functions();
  const SampleCounts& after = warm.sides.back().samples.functions();
  // Stripped code cannot be told apart.
  if (sum_of(before) < fewest_samples || sum_of(after) < fewest_samples || hottest_of(before, 1).empty()) return {};
  // The total time comes from the timed rounds, which are more precise than the few sampled runs.
  const double seconds = median(measurement.reference().seconds);
  const double each_before = seconds * breakdown.before.own / sum_of(before);
  const double each_after = seconds / measurement.sides.back().speedup.ratio * breakdown.after.own / sum_of(after);

  SampleCounts names = before;
  names.insert(after.begin(), after.end());
  names.erase("");
  std::vector<FunctionChange> changes;
  for (const auto& name : names | std::views::keys) {
    const auto count_in = [&](const SampleCounts& counts) {
      return counts.contains(name) ? static_cast<double>(counts.at(name)) : 0;
    };
    const FunctionChange change{readable_name(name), count_in(before) * each_before, count_in(after) * each_after};
    // A count of samples scatters by its square root.
    const double noise = std::sqrt((change.seconds_before * each_before) + (change.seconds_after * each_after));
    if (std::abs(change.seconds_after - change.seconds_before) > 3 * noise) changes.push_back(change);
  }
  std::ranges::sort(changes, std::greater(), [](const FunctionChange& change) {
    return std::abs(change.seconds_after - change.seconds_before);
  });
  changes.resize(std::min(changes.size(), most_changes));
  return changes;
}

std::string names_of(const HotFunctions& functions) {
  Strings names;
  for (const auto& function : functions | std::views::take(3)) names.push_back(brief_name(function.name));
  return join(names, ", ");
}

struct Cause {
  std::string what;
  std::string next_step;
};

// The largest part of the time that no compiler can touch.
Cause outside_cause(const TimeSplit& time) {
  const double largest = std::max({time.waiting, time.allocator, time.kernel, time.libraries});
  const std::string share = format_percent(largest);
  if (largest == time.waiting) {
    return {fmt::format("the workload spends {} of its time waiting", share),
            "No compiler shortens a wait. Benchmark work that keeps the processor busy, or look at what the program "
            "waits for: sleeps, the disk, the network or a lock."};
  }
  if (largest == time.allocator) {
    return {
        fmt::format("{} of the time is spent in malloc and free", share),
        R"(Try a faster allocator: install mimalloc or jemalloc, and give a tune stage "allow": ["allocator"]. Or allocate less often.)"};
  }
  if (largest == time.kernel) {
    return {fmt::format("{} of the time is spent in the kernel, on system calls and page faults", share),
            "Give each run more work to do, or make the program read, write and map memory in larger pieces."};
  }
  return {fmt::format("{} of the time is spent in code that this build did not compile, most of it in {}", share,
                      time.largest_library),
          "If that library or program matters to you, build it as part of the project. Otherwise take it out of the "
          "benchmark."};
}

Cause likeliest_cause(const Breakdown& breakdown) {
  const TimeSplit& time = breakdown.after;
  const double missed = 1 - breakdown.trained_share.value_or(1);
  if (time.own < 0.5) return outside_cause(time);
  if (missed > 0.25) {
    return {fmt::format("{} of the program's time is spent in code that the training never ran ({})",
                        format_percent(missed), names_of(breakdown.untrained)),
            "That code was compiled as cold. Add work like the benchmark's to the training workload."};
  }
  if (!breakdown.not_sampled.empty()) {
    return {"the cause is not known, as " + breakdown.not_sampled,
            "Make perf work here, and run again with --redo on this stage."};
  }
  double in_few = 0;
  for (const auto& function : breakdown.hottest | std::views::take(3)) in_few += function.share;
  if (in_few * time.own > 0.6) {
    return {fmt::format("the training fits, but {} of the time is spent in {}", format_percent(in_few * time.own),
                        names_of(breakdown.hottest)),
            "A profile helps with calls, branches and the layout of large code, and a few tight loops have little of "
            "those to lose. "
            "Try -march for wider instructions, or work on those functions themselves."};
  }
  if (time.own < 0.75) return outside_cause(time);
  return {
      "the training fits and the time is spread over many functions, so the program probably waits for memory",
      R"(Give a tune stage "allow": ["huge-pages"]. Beyond that, look at cache misses with `perf stat` on real hardware.)"};
}

// The reference is often built by GCC. If clang starts out behind it, the profile has that to make up first.
std::optional<Cause> slower_start(const Measurement& measurement, const std::string& plain) {
  const MeasuredSide* start = measurement.find(plain);
  if (start == nullptr || start->speedup.high >= clearly_slower) return std::nullopt;
  const std::string& reference = measurement.reference().stage;
  return Cause{
      fmt::format(
          "even without a profile, {} is only {:.2f}x as fast as {}, so the compiler or its flags make the difference",
          plain, start->speedup.ratio, reference),
      fmt::format(
          R"(If {} is built with GCC, put "toolchain": "gcc" into the recipe. Otherwise compare the flags of the two builds.)",
          reference)};
}

std::string how_to_settle(const Speedup& speedup, const TimeSpent& spent) {
  if (spent.stopping_servers > spent.working) {
    return fmt::format(
        R"(Each run waits {} for the server to stop. If it has nothing to save, give the benchmark's cases "stop": "KILL".)",
        format_seconds(spent.stopping_servers));
  }
  // The margin shrinks with the square root of the time.
  const double needed = std::ceil(spent.in_rounds * std::pow(speedup.margin() / 0.015, 2) / 10) * 10;
  return fmt::format("To settle it, use a quieter machine, shorter runs, or about --budget {:.0f}.", needed);
}

}  // namespace

Breakdown break_down(const Measurement& measurement, const WarmUp& warm, const fs::path& trained_functions) {
  Breakdown breakdown{split_of(measurement.reference().stage, warm.sides.front()),
                      split_of(measurement.sides.back().stage, warm.sides.back()), warm.not_sampled};
  const SampleCounts& functions = warm.sides.back().samples.functions();
  breakdown.hottest = hottest_of(functions, sum_of(functions));
  if (is_file(trained_functions)) add_training_coverage(warm, trained_functions, breakdown);
  breakdown.changes = changes_between(measurement, warm, breakdown);
  return breakdown;
}

Findings compare_with_plain_build(const Measurement& measurement, const std::string& plain) {
  const MeasuredSide* start = measurement.find(plain);
  if (start == nullptr) return {};
  Speedup best{.ratio = 0};
  for (const auto* side = start + 1; side <= &measurement.sides.back(); ++side) {
    if (const Speedup speedup = measurement.speedup_of(*side, *start); speedup.ratio > best.ratio) best = speedup;
  }
  if (best.ratio == 0 || best.ratio > clearly_slower || verdict_on(best) != Verdict::slower) return {};
  return {warning(
      codes::below_speedup,
      fmt::format("the best optimized build is slower than {}, which has no profile: {:.2f}x (95%: {:.2f} to {:.2f})",
                  plain, best.ratio, best.low, best.high),
      fmt::format(R"(List "{}" in the install stage's "of", so that the fastest build is installed.)", plain))};
}

Findings diagnose_gain(const Measurement& measurement, const Breakdown& breakdown, const TimeSpent& spent,
                       const std::string& plain) {
  const MeasuredSide& result = measurement.sides.back();
  const Speedup& speedup = result.speedup;
  const Verdict verdict = verdict_on(speedup);
  // One good build is enough, since the install stage can choose it.
  const MeasuredSide* start = measurement.find(plain);
  const auto is_worthwhile = [&](const MeasuredSide& side) {
    return (&side == &result || (start != nullptr && &side > start)) && verdict_on(side.speedup) == Verdict::faster &&
           side.speedup.ratio >= worthwhile_speedup;
  };
  if (std::ranges::any_of(measurement.sides, is_worthwhile)) return {};

  const Cause cause = slower_start(measurement, plain).value_or(likeliest_cause(breakdown));
  const std::string figure =
      fmt::format("{} is {:.2f}x as fast as {}", result.stage, speedup.ratio, measurement.reference().stage);
  if (verdict != Verdict::unclear)
    return {note(codes::small_gain, fmt::format("{}: {}", figure, cause.what), cause.next_step)};
  return {note(codes::small_gain,
               fmt::format("{}, give or take {}, which is too noisy to tell. If the gain is small, {}", figure,
                           format_percent(speedup.margin()), cause.what),
               fmt::format("{} {}", how_to_settle(speedup, spent), cause.next_step))};
}

}  // namespace pgo
