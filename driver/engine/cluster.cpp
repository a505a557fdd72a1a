#include "driver/engine/cluster.hpp"

#include <algorithm>

#include "driver/engine/execution.hpp"
#include "driver/engine/rehearser.hpp"
#include "driver/tools/slurm.hpp"

namespace pgo {
namespace {

fs::path job_file(const Session& session, const Stage& stage, const char* ending) {
  return session.work().shared() / "jobs" / (stage.name() + ending);
}

}  // namespace

void Cluster::submit(const Stage& stage, bool rehearsal_only) {
  const Resources& wanted = stage.resources();
  slurm::Request request{
      fmt::format("{}:{}", session_.recipe().name(), stage.name()), 1, 0, 0, wanted.constraint, wanted.partition};
  if (rehearsal_only) {
    request.name += ":rehearsal";
  } else {
    request.cores = wanted.cores > 0 ? wanted.cores : session_.options().jobs;
    request.memory = wanted.memory;
    request.minutes = wanted.minutes;
    request.exclusive = wanted.exclusive.value_or(stage.offers().measures_time);
  }
  Strings argv = session_.options().job_command;
  append(argv, {"-j", std::to_string(request.cores), rehearsal_only ? "--rehearsal-job" : "--job", stage.name()});
  ToolRun run{slurm::job_command(request, argv), job_file(session_, stage, ".log"), {}};
  run.command.cwd = session_.options().job_directory;
  fs::remove(job_file(session_, stage, ".json"));
  write_file(run.log, "");
  jobs_.push_back({&stage, run, std::make_unique<Process>(run.command, run.log)});
}

Cluster::Ended Cluster::collect(Job& job) const {
  job.run.exit = job.process->exit();
  const Json outcome = load_json(job_file(session_, *job.stage, ".json"));
  if (outcome.is_null()) return {job.stage, {slurm::explain_loss(job.run)}};
  return {job.stage, findings_from_json(outcome["findings"]), outcome["nothing_redone"].boolean(),
          outcome["commands"].texts()};
}

Cluster::Ended Cluster::wait() {
  Strings names;
  std::vector<Process*> processes;
  for (const auto& job : jobs_) {
    names.push_back(job.stage->name());
    processes.push_back(job.process.get());
  }
  progress_.activity("Slurm jobs: " + join_some(names));
  for (;;) {
    const auto job = std::ranges::find_if(jobs_, [](const Job& each) { return each.process->exited(); });
    if (job != jobs_.end()) {
      Ended ended = collect(*job);
      jobs_.erase(job);
      return ended;
    }
    Process::wait(processes, 0.1);
    progress_.tick();
  }
}

void work_as_job(Session& session, const std::string& name, bool rehearsal_only, Progress& progress) {
  const Stage& stage = session.graph().at(name);
  Runner runner(session.work().stage(name) / "logs", progress, session.options().jobs);
  bool nothing_redone = false;
  const Findings findings = findings_of([&] {
    for (const auto& earlier : session.graph().ancestors_of(name)) {
      const auto record = earlier == name ? std::nullopt : Record::load(session.work().record(earlier));
      if (record) session.records()[earlier] = *record;
    }
    Rehearser rehearser(session, progress, session.work().rehearsals());
    for (const Stage* member : session.selected()) {
      if (rehearsal_only && rehearser.group_of(*member) == rehearser.group_of(stage))
        throw_if_error(in_stage(member->check_machine(), member->name()));
    }
    rehearser.rehearse_for(stage);
    if (rehearsal_only) return;
    const Context context = session.context_for(stage, runner, session.toolchains().of(stage, session.records()));
    nothing_redone = execute_stage(session, stage, context, session.freshness(stage, context)).nothing_redone;
  });
  // Slurm signals all of a job's processes, so a child's death may be the first sign of a cancellation.
  if (!findings.empty()) Process::wait({}, 1);
  write_file(job_file(session, stage, ".json"),
             Json::object(
                 {{"findings", to_json(findings)}, {"nothing_redone", nothing_redone}, {"commands", runner.journal()}})
                 .dump());
}

}  // namespace pgo
