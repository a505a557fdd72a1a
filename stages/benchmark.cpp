// The `benchmark` stage: times builds against a baseline, and compares what they print.
#include "driver/profile/gates.hpp"
#include "driver/workload/checks.hpp"
#include "driver/workload/corpus.hpp"
#include "driver/workload/inputs.hpp"
#include "stages/benchmark/measure.hpp"
#include "stages/benchmark/slow_cases.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

// Falls back to the training workload, so that a first recipe without a "test" workload still gets a speed-up figure.
Workload read_benchmark_workload(const Fields& fields) {
  if (fields.raw("workload").text() != "test") return read_stage_workload(fields);
  for (const char* name : {"test", "train"}) {
    if (Workload workload = read_test_workload(fields, name); !workload.cases.empty()) return workload;
  }
  return read_stage_workload(fields);
}

class BenchmarkStage : public Stage {
 public:
  BenchmarkStage(const std::string& name, const Fields& fields)
      : Stage(name, fields), workload_(read_benchmark_workload(fields)) {
    traits_.measures_time = true;
    // It has been applied as the recipe was loaded.
    fields.literal("like");
    fields.require("against", "Name the baseline build.");
    read_subject(fields, "against");
    const auto compared = fields.references("of", Reference::Wants::binaries);
    if (compared.empty())
      fields.complain("of", "must name at least one stage to compare", "Name a build or bolt stage.");
    for (const auto& reference : compared) {
      if (has(subjects_, reference.stage))
        fields.complain("of", fmt::format("\"{}\" is named twice", reference.stage), "Name each stage once.");
      subjects_.push_back(reference.stage);
    }
    plan_.rounds = fields.integer("rounds", 2, 100'000).value_or(0);
    plan_.budget = fields.number("budget", 0, 1e6).value_or(plan_.budget);
    plan_.precision = fields.number("precision", 0, 1).value_or(plan_.precision);
    if (const std::string clock = fields.choice("clock", {"auto", "wall", "cpu"}).value_or("auto"); clock != "auto")
      clock_ = clock == "cpu" ? TimingMethod::Clock::cpu : TimingMethod::Clock::wall;
    score_ = read_score(fields);
    if (clock_ && score_) fields.complain("clock", "has no meaning beside \"score\"", "Remove one of the two.");
    const Fields gates = fields.object("gates", "benchmark_gates");
    same_output_ = gates.boolean("same_output").value_or(true);
    workload_.compares_servers = gates.boolean("same_output").value_or(false);
    min_speedup_ = Gate::read(gates, "min_speedup", 0, 1000);
    if (const Gate gate = Gate::read(gates, "max_slowdown", 0, 1); gate.on)
      max_slowdown_ = gate.limit.value_or(default_max_slowdown);
  }

  Offer connect(Links& links) override {
    links.complain(check_profile_variable(workload_, true));
    for (const auto& subject : subjects_) {
      const TreeOffer& tree = links.tree(subject);
      emulated_ = emulated_ || tree.emulated;
      can_cure_ = can_cure_ || tree.learns_from == workload_.identity;
      origin_of_last_ = tree.form == TreeOffer::Form::rewritten ? tree.build_stage : "";
      if (emulated_ || tree.training == nullptr || tree.training->name != workload_.name) continue;
      links.complain(in_stage(
          {warning(
              codes::benchmark_on_training,
              fmt::format("the benchmark runs the training workload \"{}\", which flatters the result", workload_.name),
              "Add a workload named \"test\" with other input (for a built-in: --set TEST='...').")},
          name()));
    }
    if (emulated_ && min_speedup_.limit) {
      links.complain({where().complaint(
          "min_speedup cannot be judged under an emulator, whose timing says nothing about the real machine",
          "Remove the gate.")});
    }
    return {.measurement = {subjects_, same_output_, max_slowdown_, min_speedup_.limit}};
  }

  bool can_do_without(const std::string& input) const override {
    return input != subjects_.at(0) && has(subjects_, input);
  }

  void accept(const Solution& solution, Offer& /*own*/) override {
    std::ranges::copy_if(subjects_, std::back_inserter(candidates_),
                         [&](const std::string& name) { return solution.at(name).is_candidate; });
  }

  Demands demands(const Requirements& /*required*/) const override {
    Demands demands;
    for (const auto& subject : subjects_) demands[subject] = workload_.requirements(name());
    return demands;
  }

  Strings tools() const override { return workload_.tools(); }
  Findings check_inputs(const Recipe& recipe) const override { return check_workload(workload_, recipe); }

  Description describe(const StageView& /*view*/) const override {
    if (emulated_)
      return {fmt::format("compare the outputs of {}; an emulator cannot be timed", join(subjects_, ", ")),
              describe_cases(workload_),
              {}};
    const std::string length =
        plan_.rounds > 0
            ? counted(plan_.rounds, "round")
            : fmt::format("until within {} or for {}", format_percent(plan_.precision), format_seconds(plan_.budget));
    return {fmt::format("time {} against {}, {}", join({subjects_.begin() + 1, subjects_.end()}, ", "), subjects_[0],
                        length),
            describe_cases(workload_),
            {}};
  }

  void declare(const StageView& view, Inputs& inputs) const override {
    inputs.setting("the stage's settings", std::vector<Json>{subjects_, plan_.rounds, plan_.budget, plan_.precision});
    inputs.setting("the clock", clock_ ? to_string(*clock_) : "auto");
    if (score_) inputs.setting("the clock", std::vector<Json>{score_->pattern, score_->higher_is_better});
    if (workload_.has_server()) inputs.setting("the stage's settings", workload_.compares_servers);
    if (can_cure_)
      inputs.setting("the cases that are trained on", WorkloadNotes(view.places.shared, workload_).slow_cases());
    // CTest rewrites some of what it reads, so with that each tree counts as a whole.
    if (workload_.has_ctest()) {
      for (const auto& subject : subjects_) declare_workload(view.bind(workload_), view.find_tree(subject), inputs);
      return;
    }
    for (const auto& subject : subjects_) {
      if (const Tree* tree = view.find_tree(subject))
        inputs.watch_tree({tree->directory, tree->origin.build_directory, tree->origin.source_copy});
    }
    // The reference stands for all sides, since the others may come and go.
    declare_workload(view.bind(workload_), view.find_tree(subjects_[0]), inputs);
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
    MeasureRequest request{.bound = view.bind(workload_), .sides = {}, .plan = plan_, .clock = clock_, .score = score_};
    request.has_rivals = !candidates_.empty();
    request.earlier_winner = view.earlier_winner;
    for (const auto& subject : subjects_) {
      if (const Tree* tree = view.find_tree(subject)) request.sides.push_back({subject, *tree});
    }
    Outputs outputs = measure_those_that_run(request, workspace);
    if (can_cure_ && max_slowdown_)
      append(outputs.findings, note_slow_cases(require_figure(outputs.measurement, "a measurement"), *max_slowdown_,
                                               {workspace.shared, workload_}));
    return outputs;
  }

  bool sends_back_input(const Finding& finding) const override { return finding.is(codes::slower_case); }

  Findings judge(const Outputs& outputs) const override {
    const Measurement& measurement = require_figure(outputs.measurement, "a measurement");
    Findings findings = same_output_ ? measurement.output_findings : Findings{};
    // The install passes over such a candidate, and says so.
    std::erase_if(findings, [&](const Finding& each) { return has(candidates_, each.side); });
    if (emulated_) return findings;
    if (measurement.compared().empty()) {
      if (min_speedup_.limit)
        findings.push_back(error(codes::below_speedup, "no candidate is left that could meet min_speedup",
                                 "See why each dropped out."));
      return findings;
    }
    const MeasuredSide& last = measurement.sides.back();
    const Speedup& result = last.speedup;
    const std::string measured = fmt::format("{} is {:.2f}x as fast as {} (95%: {:.2f} to {:.2f})", last.stage,
                                             result.ratio, subjects_[0], result.low, result.high);
    const bool is_explained = std::ranges::count(outputs.findings, codes::small_gain.name, &Finding::code) > 0;
    const char* fix =
        is_explained
            ? "The note small-gain gives the likeliest cause, and the next step."
            : "Train on work that is like the benchmark's. If the interval is wide, raise \"budget\" or use a quieter "
              "machine.";
    if (min_speedup_.limit && result.low < *min_speedup_.limit) {
      findings.push_back(
          error(codes::below_speedup, fmt::format("{}; min_speedup is {}", measured, *min_speedup_.limit), fix));
    } else if (min_speedup_.on && !min_speedup_.limit && result.high < 1 && candidates_.empty()) {
      findings.push_back(warning(codes::below_speedup, "the result is slower: " + measured, fix));
    }
    if (candidates_.empty()) append(findings, judge_last_step(measurement));
    return findings;
  }

 private:
  // A candidate that fails the workload leaves, and the others start again.
  Outputs measure_those_that_run(MeasureRequest& request, const Workspace& workspace) const {
    Outputs outputs{.measurement = Measurement{}};
    Findings failures;
    while (request.sides.size() > 1) {
      const Findings problems = findings_of([&] { outputs = measure(request, workspace); });
      if (problems.empty()) break;
      if (!has(candidates_, problems[0].side)) throw Failure(problems);
      failures.push_back(problems[0]);
      std::erase_if(request.sides, [&](const NamedTree& side) { return side.name == problems[0].side; });
    }
    append(outputs.measurement.value().output_findings, failures);
    return outputs;
  }

  // A gain over the baseline can hide that BOLT lost some of what PGO had won.
  Findings judge_last_step(const Measurement& measurement) const {
    const MeasuredSide* origin = measurement.find(origin_of_last_);
    if (!min_speedup_.on || origin == nullptr) return {};
    const Speedup step = measurement.speedup_of(measurement.sides.back(), *origin);
    if (step.high >= 1) return {};
    return {note(codes::below_speedup,
                 fmt::format("{} is slower than {}, which it was made from: {:.3f}x (95%: {:.3f} to {:.3f})",
                             subjects_.back(), origin_of_last_, step.ratio, step.low, step.high),
                 "BOLT helps large programs most. The built-ins install the faster one, as does an install stage whose "
                 "\"of\" lists both.")};
  }

  std::string origin_of_last_;
  Workload workload_;
  TimingPlan plan_;
  std::optional<TimingMethod::Clock> clock_;
  std::optional<Score> score_;
  bool same_output_ = true;
  bool emulated_ = false;
  // Some side's training takes in the cases on which it is slow.
  bool can_cure_ = false;
  Gate min_speedup_;
  std::optional<double> max_slowdown_;
  // The sides that may drop out.
  Strings candidates_;
};

}  // namespace

std::unique_ptr<Stage> make_benchmark_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<BenchmarkStage>(name, fields);
}

}  // namespace pgo
