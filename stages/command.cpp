// The `command` stage: whatever else a pipeline needs. It reruns when its inputs or its outputs change.
#include "driver/workload/checks.hpp"
#include "driver/workload/inputs.hpp"
#include "driver/workload/job_runner.hpp"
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
    traits_.writes_anywhere = true;
    refuse_gates(fields);
    if (!of_.empty()) return;
    for (const auto& [placeholder, where] : fields.uses().binaries) {
      if (!placeholder.stage.empty()) continue;
      fields.recipe().complain(
          where.complaint("there is no stage under test here", R"(Add "of", or name the stage: ${pgo.binary}.)"));
    }
  }

  Offer connect(Links& links) override {
    if (!of_.empty()) links.use_toolchain_of(of_);
    return {};
  }

  Findings check_inputs(const Recipe& recipe) const override { return check_workload(workload_, recipe); }
  Description describe(const StageView& /*view*/) const override {
    return {"run a command", describe_cases(workload_)};
  }

  void declare(const StageView& view, Inputs& inputs) const override {
    declare_workload(view.bind(workload_), subject(view), inputs);
  }

  std::optional<PendingWork> outdated(const StageView& /*view*/, const Outputs& /*earlier*/) const override {
    return always_ ? std::optional(PendingWork{"it is set to run always"}) : std::nullopt;
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
    const std::vector<Job> jobs = make_jobs(view.bind(workload_), subject(view), workspace);
    workspace.runner.progress().activity("running");
    Outputs outputs{.findings = run_jobs(workload_, jobs, workspace.runner).findings};
    for (const auto& [name, output] : jobs[0].outputs) {
      const Paths files = glob_files("/", output);
      if (files.empty() && !is_folder(output)) {
        fail(codes::workload_failed, fmt::format("the output {} is gone", output.string()),
             "Write it elsewhere: ${scratch} is not kept.");
      }
      append(outputs.other_files, files);
    }
    return outputs;
  }

 private:
  const Tree* subject(const StageView& view) const { return of_.empty() ? nullptr : view.find_tree(of_); }

  std::string of_;
  Workload workload_;
  bool always_;
};

}  // namespace

std::unique_ptr<Stage> make_command_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<CommandStage>(name, fields);
}

}  // namespace pgo
