// The `test` stage: a workload that must pass on a build, and perhaps give the same output as on another.
#include "driver/workload/binary_watch.hpp"
#include "driver/workload/checks.hpp"
#include "driver/workload/inputs.hpp"
#include "driver/workload/job_runner.hpp"
#include "driver/workload/score.hpp"
#include "stages/benchmark/benchmark_runner.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

class TestStage : public Stage {
 public:
  TestStage(const std::string& name, const Fields& fields)
      : Stage(name, fields), workload_(read_stage_workload(fields)) {
    fields.require("of", "Name the stage whose binaries are tested.");
    of_ = read_subject(fields, "of").value_or(Reference{}).stage;
    against_ = read_subject(fields, "against").value_or(Reference{}).stage;
    score_pattern_ = read_score(fields).value_or(Score{}).pattern;
    if (!against_.empty() && against_ == of_)
      fields.complain("against", "names the stage that is tested", "Name the build whose output is right.");
    if (against_.empty() && fields.has("score"))
      fields.complain("score", "only says which lines are not compared", R"(Add "against", or remove "score".)");
    refuse_gates(fields);
  }

  Offer connect(Links& links) override {
    links.complain(check_profile_variable(workload_, true));
    if (!of_.empty()) links.use_toolchain_of(of_);
    return {};
  }

  Demands demands(const Requirements& /*required*/) const override {
    Requirements required = workload_.requirements(name());
    // Do not try this workload on an earlier build, since a test may be meant to pass only on this one.
    required.workloads[name()] = nullptr;
    Demands demands;
    for (const auto& subject : subjects_) demands[subject] = required;
    return demands;
  }
  Strings tools() const override { return workload_.tools(); }
  Findings check_inputs(const Recipe& recipe) const override { return check_workload(workload_, recipe); }
  Description describe(const StageView& /*view*/) const override {
    return {"test " + of_ + (against_.empty() ? "" : " against " + against_), describe_cases(workload_)};
  }

  void declare(const StageView& view, Inputs& inputs) const override {
    for (const auto& subject : subjects_) declare_workload(view.bind(workload_), view.find_tree(subject), inputs);
    if (!against_.empty()) inputs.setting("the stage's settings", std::vector<Json>{subjects_, score_pattern_});
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
    if (!against_.empty()) return compare(view, workspace);
    const Tree& subject = view.tree(of_);
    const std::vector<Job> jobs = make_jobs(view.bind(workload_), &subject, workspace);
    workspace.runner.progress().activity("testing");
    BinaryWatch watch(view.others, subject, jobs);
    Outputs outputs{.findings = run_jobs(workload_, jobs, workspace.runner, {.needs_fresh_outputs = true}).findings};
    append(outputs.findings, watch.verdict(workload_));
    throw_if_error(outputs.findings);
    outputs.statistics.set("passed", jobs.size());
    return outputs;
  }

 private:
  Outputs compare(const StageView& view, const Workspace& workspace) const {
    const BoundWorkload bound = view.bind(workload_);
    const std::vector<NamedTree> sides{{against_, view.tree(against_)}, {of_, view.tree(of_)}};
    BenchmarkRunner runner(bound, sides, score_pattern_, workspace);
    workspace.runner.progress().activity("testing");
    WorkloadHooks none;
    Outputs outputs{.findings = runner.run_first(0, none).findings};
    const WorkloadResult result = runner.run_first(1, none);
    append(outputs.findings, result.findings);
    append(outputs.findings, runner.compare_outputs());
    throw_if_error(outputs.findings);
    size_t runs = 0;
    for (const auto& each : result.cases) runs += each.runs;
    outputs.statistics.set("passed", runs);
    return outputs;
  }

  std::string of_;
  std::string against_;
  std::string score_pattern_;
  Workload workload_;
};

}  // namespace

std::unique_ptr<Stage> make_test_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<TestStage>(name, fields);
}

}  // namespace pgo
