// The `test` stage: a workload that must pass on a build.
#include "driver/workload/binary_watch.hpp"
#include "driver/workload/checks.hpp"
#include "driver/workload/inputs.hpp"
#include "driver/workload/job_runner.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

class TestStage : public Stage {
 public:
  TestStage(const std::string& name, const Fields& fields)
      : Stage(name, fields), workload_(read_stage_workload(fields)) {
    fields.require("of", "Name the stage whose binaries are tested.");
    of_ = read_subject(fields, "of").value_or(Reference{}).stage;
    refuse_gates(fields);
  }

  Offer connect(Links& links) override {
    links.complain(check_profile_variable(workload_, true));
    if (!of_.empty()) links.use_toolchain_of(of_);
    return {};
  }

  Demands demands(const Requirements& /*required*/) const override { Requirements required = workload_.requirements(name());
    // A test may well be meant to pass only on this stage.
    required.workloads[name()] = nullptr;
    return {{of_, required}}; }
  Strings tools() const override { return workload_.tools(); }
  Findings check_inputs(const Recipe& recipe) const override { return check_workload(workload_, recipe); }
  Description describe(const StageView& /*view*/) const override { return {"test " + of_, describe_cases(workload_)}; }

  void declare(const StageView& view, Inputs& inputs) const override {
    declare_workload(view.bind(workload_), view.find_tree(of_), inputs);
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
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
  std::string of_;
  Workload workload_;
};

}  // namespace

std::unique_ptr<Stage> make_test_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<TestStage>(name, fields);
}

}  // namespace pgo
