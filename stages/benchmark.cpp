// The `benchmark` stage: times builds against a baseline, and compares what they print.
#include <algorithm>
#include <random>

#include "driver/engine/graph.hpp"
#include "driver/util/paired_timing.hpp"
#include "driver/workload/inputs.hpp"
#include "stages/benchmark/contest.hpp"
#include "stages/common/gates.hpp"
#include "stages/common/smoke_test.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

// Below this, starting the process and the clock's jitter are much of what is measured.
constexpr double shortest_useful_seconds = 0.02;

// A first try has only a training workload, and should still end in a figure.
Workload read_benchmark_workload(const Fields& fields) {
  if (fields.raw("workload").text() == "test" && read_workload(fields, "test").cases.empty()) {
    if (Workload training = read_workload(fields, "train"); !training.cases.empty()) return training;
  }
  return read_stage_workload(fields);
}

class BenchmarkStage : public Stage {
 public:
  BenchmarkStage(const std::string& name, const Fields& fields)
      : Stage(name, fields), workload_(read_benchmark_workload(fields)) {
    runs_ = &workload_;
    offers_.measures_time = true;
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
    const Fields gates = fields.object("gates", "benchmark_gates");
    same_output_ = gates.boolean("same_output").value_or(!workload_.has_server());
    min_speedup_ = Gate::read(gates, "min_speedup", 0, 1000);
  }

  void connect(Graph& graph) override {
    graph.complain(check_profile_variable(workload_, true));
    for (const auto& subject : subjects_) {
      Stage& stage = graph.at(subject);
      emulated_ = emulated_ || stage.offers().emulated;
      if (workload_.has_ctest()) stage.need(Need::test_programs, name());
      const Workload* training = stage.offers().workload;
      if (emulated_ || training == nullptr || training->name != workload_.name) continue;
      Finding finding = warning(
          codes::benchmark_on_training,
          fmt::format("the benchmark runs the training workload \"{}\", which flatters the result", workload_.name),
          "Add a workload named \"test\" with other input (for a built-in: --set TEST='...').");
      finding.stage = name();
      graph.complain({finding});
    }
    if (const Stage* origin = subjects_.empty() ? nullptr : graph.at(subjects_.back()).upstream())
      origin_of_last_ = origin->name();
    if (emulated_ && min_speedup_.limit) {
      graph.complain({where().complaint(
          "min_speedup cannot be judged under an emulator, whose timing says nothing about the real machine",
          "Remove the gate.")});
    }
  }

  Strings tools() const override { return workload_tools(&workload_); }
  Findings preflight(const Recipe& recipe) const override { return check_workload(workload_, recipe); }

  Description describe(const Context& /*context*/) const override {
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

  void fingerprint(const Context& context, Fingerprint& fingerprint) const override {
    fingerprint.add("the stage's settings",
                    fmt::format("{} {} {} {}", join(subjects_, ","), plan_.rounds, plan_.budget, plan_.precision));
    for (const auto& subject : subjects_) context.add_workload(fingerprint, workload_, &context.build_of(subject));
  }

  Record run(const Context& context) const override {
    Contest contest(context, workload_, subjects_);
    Progress& progress = context.runner.progress();
    Record record;
    progress.activity("warming up");
    record.findings = contest.warm_up();

    if (emulated_) {
      record.details.set("output_findings", to_json(contest.compare_outputs()));
      record.findings.push_back(
          note(codes::not_timed,
               fmt::format("\"{}\" runs under an emulator, so outputs were compared and nothing was timed",
                           subjects_.back()),
               "Time the installed binaries on the target."));
      return record;
    }
    progress.activity("timing");
    TimingPlan plan = plan_;
    plan.seed = std::random_device()();
    const Timings timings = time_in_pairs(
        subjects_.size(), plan, [&](size_t side) { return contest.time(side); },
        [&](size_t done, size_t total) { progress.advance(done, total); });

    for (size_t side = 0; side < subjects_.size(); ++side) {
      for (const double seconds : timings[side]) record.details.member("seconds").member(subjects_[side]).push(seconds);
      if (side == 0) continue;
      const Speedup speedup = estimate_speedup(timings[0], timings[side]);
      record.metrics.set(subjects_[side], Json::object({{"speedup", speedup.ratio},
                                                        {"low", speedup.low},
                                                        {"high", speedup.high},
                                                        {"rounds", timings[side].size()},
                                                        {"against", subjects_[0]}}));
    }
    record.details.set("output_findings", to_json(contest.compare_outputs()));
    if (const double typical = median(timings[0]); typical < shortest_useful_seconds) {
      record.findings.push_back(
          warning(codes::short_workload,
                  fmt::format("the workload takes only {:.1f} ms, which is too short to time well", typical * 1000),
                  "Give it more input: aim for a few tenths of a second or more."));
    }
    return record;
  }

  Findings judge(const Record& record) const override {
    Findings findings = same_output_ ? findings_from_json(record.details["output_findings"]) : Findings{};
    if (emulated_) return findings;
    const std::string& last = subjects_.back();
    const Json& result = record.metrics[last];
    const std::string measured =
        fmt::format("{} is {:.2f}x as fast as {} (95%: {:.2f} to {:.2f})", last, result["speedup"].number(),
                    subjects_[0], result["low"].number(), result["high"].number());
    const char* fix =
        "Train on work that is like the benchmark's. If the interval is wide, raise \"budget\" or use a quieter "
        "machine.";
    if (min_speedup_.limit && result["low"].number() < *min_speedup_.limit) {
      findings.push_back(
          error(codes::below_speedup, fmt::format("{}; min_speedup is {}", measured, *min_speedup_.limit), fix));
    } else if (min_speedup_.on && !min_speedup_.limit && result["high"].number() < 1) {
      findings.push_back(warning(codes::below_speedup, "the result is slower: " + measured, fix));
    }
    append(findings, judge_last_step(record));
    return findings;
  }

 private:
  // A gain over the baseline can hide that BOLT lost some of what PGO had won.
  Findings judge_last_step(const Record& record) const {
    if (!min_speedup_.on || !record.metrics.has_key(origin_of_last_)) return {};
    const auto seconds_of = [&](const std::string& stage) {
      std::vector<double> all;
      for (const auto& each : record.details["seconds"][stage].items()) all.push_back(each.number());
      return all;
    };
    const Speedup step = estimate_speedup(seconds_of(origin_of_last_), seconds_of(subjects_.back()));
    if (step.high >= 1) return {};
    return {
        note(codes::below_speedup,
             fmt::format("{} is slower than {}, which it was made from: {:.3f}x (95%: {:.3f} to {:.3f})",
                         subjects_.back(), origin_of_last_, step.ratio, step.low, step.high),
             fmt::format(
                 "BOLT helps large programs most. To deliver the faster one, set \"of\": \"{}\" on the install stage.",
                 origin_of_last_))};
  }

  std::string origin_of_last_;
  Workload workload_;
  TimingPlan plan_;
  bool same_output_ = true;
  bool emulated_ = false;
  Gate min_speedup_;
};

}  // namespace

std::unique_ptr<Stage> make_benchmark_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<BenchmarkStage>(name, fields);
}

}  // namespace pgo
