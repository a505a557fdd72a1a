// The `command` stage: whatever else a pipeline needs. It reruns when its inputs or its outputs change.
#include "driver/engine/graph.hpp"
#include "driver/workload/executor.hpp"
#include "driver/workload/inputs.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

class CommandStage : public Stage {
 public:
  CommandStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        of_(read_subject(fields, "of").value_or(Reference{}).stage),
        workload_{name, {read_command(fields)}},
        always_(fields.boolean("always").value_or(false)) {
    workload_.cases[0].name = name;
    offers_.writes_anywhere = true;
    refuse_gates(fields);
    runs_ = &workload_;
    if (!of_.empty()) return;
    for (const auto& [placeholder, where] : fields.uses().binaries) {
      if (!placeholder.stage.empty()) continue;
      fields.recipe().complain(
          where.complaint("there is no stage under test here", R"(Add "of", or name the stage: ${pgo.binary}.)"));
    }
  }

  void connect(Graph& graph) override { upstream_ = graph.find(of_); }
  Findings preflight(const Recipe& recipe) const override { return check_workload(workload_, recipe); }

  Description describe(const Context& /*context*/) const override {
    return {"run a command", describe_cases(workload_), {}};
  }

  void fingerprint(const Context& context, Fingerprint& fingerprint) const override {
    context.add_workload(fingerprint, workload_, subject(context));
  }

  std::string lasting_identity(const Context& context) const override { return context.lasting_identity(workload_); }

  std::optional<std::string> outdated(const Context& /*context*/) const override {
    return always_ ? std::optional<std::string>("it is set to run always") : std::nullopt;
  }

  Record run(const Context& context) const override {
    const std::vector<Job> jobs = make_jobs(workload_, context.site(subject(context)), context.runner);
    context.runner.progress().activity("running");
    Record record;
    record.findings = run_jobs(workload_, jobs, context.runner).findings;
    for (const auto& [name, output] : jobs[0].outputs) {
      const Paths files = glob_files("/", output);
      if (files.empty() && !is_folder(output)) {
        fail(codes::workload_failed, fmt::format("the output {} is gone", output.string()),
             "Write it elsewhere: ${scratch} is not kept.");
      }
      record.other_files.insert(record.other_files.end(), files.begin(), files.end());
    }
    return record;
  }

 private:
  const Build* subject(const Context& context) const { return of_.empty() ? nullptr : &context.build_of(of_); }

  std::string of_;
  Workload workload_;
  bool always_;
};

}  // namespace

std::unique_ptr<Stage> make_command_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<CommandStage>(name, fields);
}

}  // namespace pgo
