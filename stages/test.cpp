// The `test` stage: a workload that must pass on a build.
#include "driver/engine/graph.hpp"
#include "driver/workload/executor.hpp"
#include "driver/workload/inputs.hpp"
#include "stages/common/binary_watch.hpp"
#include "stages/common/smoke_test.hpp"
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
    runs_ = &workload_;
  }

  void connect(Graph& graph) override {
    upstream_ = graph.find(of_);
    graph.complain(check_profile_variable(workload_, true));
    if (workload_.has_ctest()) need(Need::test_programs, name());
  }

  Strings tools() const override { return workload_tools(&workload_); }
  Findings preflight(const Recipe& recipe) const override { return check_workload(workload_, recipe); }
  Description describe(const Context& /*context*/) const override {
    return {"test " + of_, describe_cases(workload_), {}};
  }

  void fingerprint(const Context& context, Fingerprint& fingerprint) const override {
    context.add_workload(fingerprint, workload_, &context.build_of(of_));
  }

  Record run(const Context& context) const override {
    const Build& subject = context.build_of(of_);
    const std::vector<Job> jobs = make_jobs(workload_, context.site(&subject), context.runner);
    context.runner.progress().activity("testing");
    BinaryWatch watch(context, subject, jobs);
    Record record;
    record.findings = run_jobs(workload_, jobs, context.runner).findings;
    append(record.findings, watch.verdict(workload_));
    throw_if_error(record.findings);
    record.metrics.set("passed", jobs.size());
    return record;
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
