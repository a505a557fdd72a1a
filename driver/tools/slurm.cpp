#include "driver/tools/slurm.hpp"

#include "driver/util/machine.hpp"

namespace pgo::slurm {

namespace {

Finding refusal(const ToolRun& run) {
  Finding refused = run.blame(error(codes::job_failed, "the Slurm job was refused",
                                    "Fit the stage's resources, or -j, to what `sinfo -o '%P %c %m %f %l'` shows."));
  refused.status = ExitStatus::unsupported;
  return refused;
}

}  // namespace

Findings check_request(const Request& request) {
  const TemporaryDirectory scratch;
  const ToolRun run = Runner(scratch.path()).inspect("srun", job_command(request, {"--test-only", "true"}));
  // These messages mean that the job can never run. Nodes that are only down or busy give other messages.
  const Strings never{"configuration is not available", "Invalid ",         "invalid ",
                      "can not be satisfied",           "limit is invalid", "More processors requested"};
  if (run.exit.ok() || !run.logged(never)) return {};
  Finding finding = refusal(run);
  finding.log.clear();
  return {finding};
}

Findings check_installation() {
  if (!find_program("srun")) {
    return {error(codes::missing_tool, "srun is not on PATH",
                  "Run this on a node that can submit Slurm jobs, or leave out --slurm.")};
  }
  if (!environment_value("SLURM_JOB_ID")) return {};
  return {warning(codes::job_failed,
                  "this is a Slurm job already, so the stages become steps of it, and get only its nodes",
                  "To use other partitions or more nodes, run pgo-driver outside sbatch and salloc.")};
}

Command job_command(const Request& request, const Strings& argv) {
  Command command{{"srun", "--job-name=" + request.name, "--nodes=1", "--ntasks=1", "--export=ALL",
                   fmt::format("--cpus-per-task={}", request.cores)}};
  if (request.memory > 0) command.argv.push_back(fmt::format("--mem={}M", (request.memory + mebibyte - 1) / mebibyte));
  if (request.minutes > 0) command.argv.push_back(fmt::format("--time={}", request.minutes));
  if (!request.constraint.empty()) command.argv.push_back("--constraint=" + request.constraint);
  if (!request.partition.empty()) command.argv.push_back("--partition=" + request.partition);
  if (request.exclusive) command.argv.emplace_back("--exclusive");
  append(command.argv, argv);
  return command;
}

Finding explain_loss(const ToolRun& run) {
  const auto lost = [&](std::string_view how, std::string_view advice) {
    return run.blame(error(codes::job_failed, fmt::format("the Slurm job {}", how),
                           fmt::format("{} Finished stages are kept, and a build goes on where it stopped.", advice)));
  };
  if (run.logged({"DUE TO TIME LIMIT", "exceeded its time limit"}))
    return lost("ran out of time", "Raise the stage's resources.minutes, or just run again.");
  if (run.logged({"NODE FAILURE", "Node failure"})) return lost("lost its node", "Run again.");
  if (run.logged({"oom-kill", "oom_kill", "Out Of Memory", "memory limit"}))
    return lost("ran out of memory", "Raise the stage's resources.memory_gib, and run again.");
  if (run.logged({"CANCELLED", "has been revoked", "Force Terminated", "step aborted"}))
    return lost("was cancelled", "Run again.");
  if (run.logged({"Unable to create step"}))
    return lost("does not fit into the allocation that pgo-driver runs in",
                "Enlarge that, or run outside sbatch and salloc.");
  if (run.logged({"Unable to allocate", "Unable to contact", "configuration"})) return refusal(run);
  return lost("left no result: srun " + run.exit.describe(),
              "pgo-driver, the recipe and the work directory must be at the same paths on every node.");
}

}  // namespace pgo::slurm
