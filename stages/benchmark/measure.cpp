#include "stages/benchmark/measure.hpp"

#include <algorithm>
#include <random>

#include "driver/util/machine.hpp"
#include "stages/benchmark/diagnosis.hpp"
#include "stages/benchmark/rounds.hpp"
#include "stages/benchmark/timing_method.hpp"

namespace pgo {
namespace {

using Clock = TimingMethod::Clock;

// If sharing a core changes a side's processor time by more than this factor, the sides evict each other's data.
constexpr double most_distortion = 1.25;
constexpr double warm_up_share = 0.1;
constexpr double longest_warm_up = 1;
constexpr size_t runs_to_gauge_noise = 4;
// On one core, a server that keeps more threads busy would take too long, and be too unlike itself.
constexpr double most_threads_to_pin = 4;

uint64_t size_of(const Tree& tree) {
  uint64_t size = 0;
  for (const auto& binary : tree.optimized()) size += fs::file_size(binary.file);
  return size;
}

class Benchmark {
 public:
  Benchmark(const MeasureRequest& request, const Workspace& workspace)
      : request_(request),
        workspace_(workspace),
        progress_(workspace.runner.progress()),
        runner_(request.bound, request.sides, request.score ? request.score->pattern : "", workspace) {}

  Outputs compare_only() {
    WorkloadHooks none;
    for (size_t side = 0; side < request_.sides.size(); ++side)
      append(findings_, runner_.run_first(side, none).findings);
    measurement_.output_findings = runner_.compare_outputs();
    findings_.push_back(
        note(codes::not_timed,
             fmt::format("\"{}\" runs under an emulator, so outputs were compared and nothing was timed",
                         request_.sides.back().name),
             "Time the installed binaries on the target."));
    return {.measurement = measurement_, .findings = findings_};
  }

  Outputs run() {
    const TimingPlan& plan = request_.plan;
    const double per_side = plan.budget * warm_up_share / static_cast<double>(request_.sides.size());
    // With a fixed number of rounds, the user wants no more runs than that takes.
    warm_ = warm_up({request_.bound.workload, request_.sides, plan.rounds > 0 ? 0 : std::min(per_side, longest_warm_up),
                     [&](double seconds) { check_budget(seconds); }},
                    runner_, workspace_);
    append(findings_, warm_.findings);

    TimingMethod& method = measurement_.method = choose_method();
    method.pins_server = needs_to_pin_the_server();
    const Stopwatch timing;
    if (!time_rounds()) {
      method.reason += method.pins_server
                           ? "; it does not do well on one core"
                           : "; the sides run one after the other, as they disturb each other on one core";
      method.shares_core = method.pins_server = false;
      time_rounds();
    }
    fall_back_to_processor_time();
    measurement_.output_findings = runner_.compare_outputs();
    add_findings(timing.seconds());
    return {.measurement = measurement_, .findings = findings_};
  }

 private:
  void check_budget(double seconds_per_run) {
    const double needed = seconds_per_run * static_cast<double>(request_.sides.size() * (1 + fewest_rounds));
    if (request_.plan.rounds > 0 || needed <= request_.plan.budget) return;
    const Finding& finding = findings_.emplace_back(
        warning(codes::over_budget,
                fmt::format("one run of the workload takes {}, so a warm-up and {} rounds of {} sides take about {}, "
                            "and the budget is {}",
                            format_seconds(seconds_per_run), fewest_rounds, request_.sides.size(),
                            format_seconds(needed), format_seconds(request_.plan.budget)),
                "Give the benchmark less input: many short rounds tell more than a few long ones. Or raise --budget."));
    progress_.note("over budget: " + finding.message);
  }

  TimingMethod choose_method() const {
    const Workload& workload = request_.bound.workload;
    TimingFacts facts{.requested = request_.score ? Clock::score : request_.clock,
                      .behaviours = {},
                      .lanes = std::ranges::any_of(workload.cases, &Case::parallel)
                                   ? static_cast<size_t>(workspace_.runner.jobs())
                                   : 1,
                      .usable_memory = usable_memory()};
    for (const auto& side : warm_.sides) facts.behaviours.push_back(side.behaviour);
    TimingMethod method = choose_timing_method(workload, facts);
    method.higher_is_better = request_.score && request_.score->higher_is_better;
    return method;
  }

  // How a server and its client meet across busy cores changes even the server's own time by a fifth. On one core they
  // take turns in the same way each time.
  bool needs_to_pin_the_server() {
    if (!request_.bound.workload.has_server() || !may_go_by_processor_time()) return false;
    if (warm_.sides[0].behaviour.threads > most_threads_to_pin) return false;
    const Stopwatch gauging;
    std::vector<double> seconds{runner_.run(0).seconds};
    const double rounds = expected_rounds(gauging.seconds());
    while (seconds.size() < runs_to_gauge_noise) {
      seconds.push_back(runner_.run(0).seconds);
      if (drowns_a_gain(seconds, rounds)) return true;
      if (gauging.seconds() > request_.plan.budget * warm_up_share) break;
    }
    return false;
  }

  double expected_rounds(double seconds_per_run) const {
    if (request_.plan.rounds > 0) return static_cast<double>(request_.plan.rounds);
    return (request_.plan.budget - clock_.seconds()) / (seconds_per_run * static_cast<double>(request_.sides.size()));
  }

  // False if the workload turns out not to work on one core.
  bool time_rounds() {
    progress_.activity(fmt::format("timing by {}: {}", measurement_.method.describe(), measurement_.method.reason));
    std::vector<MeasuredSide>& sides = measurement_.sides;
    sides.clear();
    for (size_t side = 0; side < request_.sides.size(); ++side)
      sides.push_back({.stage = request_.sides[side].name,
                       .peak_bytes = warm_.sides[side].behaviour.peak_bytes,
                       .size_bytes = size_of(request_.sides[side].tree)});
    by_processor_ = {sides, {}, {.clock = Clock::cpu, .pins_server = measurement_.method.pins_server}};
    TimingPlan plan = request_.plan;
    // A few rounds cannot show a loss on one case, and the fastest rival will be installed unless they do.
    plan.overtime = request_.has_rivals ? plan.budget : 0;
    plan.budget -= clock_.seconds();
    plan.seed = random_();
    return time_in_rounds(
               sides.size(), plan, [&](const auto& order) { return run_round(order); },
               [&](size_t done, size_t total) { progress_.advance(done, total); })
        .has_value();
  }

  std::optional<Round> run_round(const std::vector<size_t>& order) {
    const Stopwatch clock;
    runner_.reload_binaries(order);
    const auto results = run_sides(order);
    if (!results) return std::nullopt;
    add_round(*results, request_.bound.workload, measurement_);
    if (may_go_by_processor_time()) add_round(*results, request_.bound.workload, by_processor_);
    const Measurement& telling = goes_by_processor_time() ? by_processor_ : measurement_;
    const double precision = request_.plan.precision;
    const bool is_settled =
        has_a_clear_winner(telling, precision) || confirms(telling, request_.earlier_winner, precision);
    Round round{{}, clock.seconds(), has_a_case_in_doubt(telling), request_.has_rivals && is_settled};
    if (request_.has_rivals && request_.plan.rounds == 0 && runner_.all_agree_so_far())
      round.leaving = sides_that_leave(telling, standing());
    for (const auto& side : measurement_.sides) round.costs.push_back(measurement_.costs(side).back());
    return round;
  }

  Standing standing() const {
    Standing standing{clock_.seconds() / request_.plan.budget, request_.plan.precision, {}, request_.earlier_winner};
    for (const auto& side : request_.sides)
      standing.must_be_clearly_faster.push_back(!side.tree.origin.optimization.rewrites.empty());
    return standing;
  }

  // Servers and threads wait for a core on a busy machine, which drowns any gain in the wall clock's noise.
  bool may_go_by_processor_time() const {
    return measurement_.method.clock == Clock::wall && !request_.clock &&
           (request_.bound.workload.has_server() || runs_threads(warm_.sides[0].behaviour));
  }

  bool goes_by_processor_time() const {
    return by_processor_.reference().seconds.size() > 1 && processor_time_tells_more(measurement_, by_processor_);
  }

  void fall_back_to_processor_time() {
    if (!goes_by_processor_time()) return;
    by_processor_.method.reason =
        fmt::format("the wall clock was too noisy to decide, so this is {} for the same work",
                    request_.bound.workload.has_server() ? "the server's own time" : "the time of all threads");
    progress_.note("timed by processor time: " + by_processor_.method.reason);
    measurement_ = by_processor_;
  }

  std::optional<std::vector<WorkloadResult>> run_sides(const std::vector<size_t>& order) {
    const TimingMethod& method = measurement_.method;
    if (!method.shares_core && !method.pins_server) return run_in_turn(order);
    auto results = run_on_one_core(order);
    if (!results || !measurement_.reference().seconds.empty()) return results;
    // The machine's own pace can change by as much, so a distortion counts only if it shows three times running.
    double alone = warm_.sides[0].processor_time.total();
    for (int tries = 1; results && is_distorted(results->at(0).processor_time.total(), alone); ++tries) {
      if (tries == 3) return std::nullopt;
      alone = runner_.run(0).processor_time.total();
      results = run_on_one_core(order);
    }
    return results;
  }

  bool is_distorted(double on_one_core, double alone) const {
    if (alone < shortest_useful_seconds) return false;
    // A server that need not wake other cores takes less time, which is no distortion.
    return on_one_core > alone * most_distortion ||
           (measurement_.method.shares_core && alone > on_one_core * most_distortion);
  }

  std::vector<WorkloadResult> run_in_turn(const std::vector<size_t>& order) {
    std::vector<WorkloadResult> results(request_.sides.size());
    for (const size_t side : order) results[side] = runner_.run(side);
    return results;
  }

  std::optional<std::vector<WorkloadResult>> run_on_one_core(const std::vector<size_t>& order) {
    std::vector<int> cores = allowed_cores();
    std::ranges::shuffle(cores, random_);
    return runner_.run_on_shared_core(order, cores);
  }

  const NamedTree& side_named(const std::string& name) const {
    return *std::ranges::find(request_.sides, name, &NamedTree::name);
  }

  // The last side is the one whose gain is explained.
  void put_the_fastest_last() {
    auto& sides = measurement_.sides;
    const auto fastest = std::ranges::max_element(sides.begin() + 1, sides.end(), {}, [&](const MeasuredSide& side) {
      return std::tuple(std::ranges::count(measurement_.output_findings, side.stage, &Finding::side) == 0,
                        !measurement_.has_left_early(side), side.speedup.ratio);
    });
    const auto index = fastest - sides.begin();
    std::rotate(fastest, fastest + 1, sides.end());
    std::rotate(warm_.sides.begin() + index, warm_.sides.begin() + index + 1, warm_.sides.end());
  }

  void add_findings(double seconds_of_rounds) {
    if (request_.has_rivals) put_the_fastest_last();
    const fs::path& trained_functions = side_named(measurement_.sides.back().stage).tree.origin.trained_functions;
    const Breakdown& breakdown = measurement_.breakdown.emplace(break_down(measurement_, warm_, trained_functions));
    if (const double typical = median(measurement_.reference().seconds); measurement_.is_too_short()) {
      findings_.push_back(
          warning(codes::short_workload,
                  fmt::format("the workload takes only {:.1f} ms, which is too short to time well", typical * 1000),
                  "Give it more input: aim for a few tenths of a second or more."));
    } else if (!trained_functions.empty()) {
      const auto plain = std::find_if(request_.sides.begin() + 1, request_.sides.end(),
                                      [](const NamedTree& side) { return side.tree.origin.trained_functions.empty(); });
      const std::string plain_name = plain == request_.sides.end() ? "" : plain->name;
      const TimeSpent spent{seconds_of_rounds, warm_.sides[0].seconds, warm_.sides[0].seconds_stopping_servers};
      append(findings_, diagnose_gain(measurement_, breakdown, spent, plain_name));
      append(findings_, compare_with_plain_build(measurement_, plain_name));
    }
  }

  const MeasureRequest& request_;
  const Workspace& workspace_;
  Progress& progress_;
  BenchmarkRunner runner_;
  Stopwatch clock_;
  std::mt19937_64 random_{std::random_device()()};
  WarmUp warm_;
  Measurement measurement_;
  // The same rounds.
  Measurement by_processor_;
  Findings findings_;
};

}  // namespace

Outputs measure(const MeasureRequest& request, const Workspace& workspace) {
  Benchmark benchmark(request, workspace);
  workspace.runner.progress().activity("warming up");
  const bool is_emulated =
      std::ranges::any_of(request.sides, [](const NamedTree& side) { return !side.tree.emulator.empty(); });
  return is_emulated ? benchmark.compare_only() : benchmark.run();
}

}  // namespace pgo
