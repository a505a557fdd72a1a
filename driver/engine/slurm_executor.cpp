#include "driver/engine/slurm_executor.hpp"

#include <algorithm>
#include <list>

#include "driver/engine/rehearsal.hpp"
#include "driver/tools/slurm.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

constexpr uint64_t memory_per_compile = 3 * gibibyte / 2;

fs::path job_file(const Session& session, const Stage& stage, const char* ending) {
  return session.work().shared() / "jobs" / (stage.name() + ending);
}

slurm::Request request_for(const Session& session, const Stage& stage, bool rehearsal_only) {
  const Resources& wanted = stage.resources();
  slurm::Request request{.name = fmt::format("{}:{}", session.recipe().name(), stage.name()),
                         .constraint = wanted.constraint,
                         .partition = wanted.partition};
  if (rehearsal_only) {
    request.name += ":rehearsal";
    return request;
  }
  request.cores = wanted.cores > 0 ? wanted.cores : session.options().jobs;
  request.memory = wanted.memory;
  // A recipe's estimate for a build cannot know how many compiles will run at once.
  if (request.memory > 0 && stage.traits().load == Traits::Load::job_slots)
    request.memory = std::max(request.memory, static_cast<uint64_t>(request.cores) * memory_per_compile);
  if (const uint64_t limit = session.options().job_memory; limit > 0)
    request.memory = std::min(request.memory > 0 ? request.memory : limit, limit);
  request.minutes = wanted.minutes;
  request.exclusive = wanted.exclusive.value_or(stage.traits().measures_time);
  return request;
}

class SlurmExecutor : public Executor {
 public:
  SlurmExecutor(Session& session, Progress& progress) : session_(session), progress_(progress) {}

  Findings check() const override { return slurm::check_installation(); }

  void rehearse() override {
    std::vector<const Stage*> pending = session_.selected();
    std::erase_if(pending, [&](const Stage* stage) { return is_file(session_.work().record(stage->name())); });
    std::set<std::string> submitted;
    for (const Stage* stage : pending)
      throw_if_error(in_stage(slurm::check_request(request_for(session_, *stage, false)), stage->name()));
    for (const Stage* stage : pending) {
      if (session_.toolchains().is_built(*stage) || stage->tools().empty() || session_.graph().is_candidate(*stage))
        continue;
      if (submitted.insert(rehearsal_group_of(session_, *stage)).second) submit(*stage, true);
    }
    while (!is_idle()) throw_if_error(wait().value_or(TaskResult{}).findings);
  }

  bool can_start(const Stage& /*stage*/) const override { return true; }

  void start(const Task& task, const Freshness& /*freshness*/) override {
    throw_if_error(slurm::check_request(request_for(session_, task.stage, false)));
    progress_.note(fmt::format("[{}/{}] {}: submitted ({})", task.number, task.total, task.stage.name(), task.reason));
    submit(task.stage, false);
  }

  bool is_idle() const override { return jobs_.empty(); }

  std::optional<TaskResult> wait() override {
    Strings names;
    std::vector<Process*> processes;
    for (const auto& job : jobs_) {
      names.push_back(job.stage->name());
      processes.push_back(job.process.get());
    }
    progress_.activity("Slurm jobs: " + join_some(names));
    for (;;) {
      const auto job = std::ranges::find_if(jobs_, [](const SubmittedJob& each) { return each.process->exited(); });
      if (job != jobs_.end()) {
        TaskResult result = collect(*job);
        jobs_.erase(job);
        return result;
      }
      Process::wait(processes, 0.1);
      progress_.tick();
    }
  }

  // The jobs cost no time on this machine, so they are left to finish, and their work is kept.
  std::vector<const Stage*> wind_down() override { return {}; }
  void cancel() override { jobs_.clear(); }

 private:
  struct SubmittedJob {
    const Stage* stage;
    ToolRun run;
    std::unique_ptr<Process> process;
  };

  void submit(const Stage& stage, bool rehearsal_only) {
    const slurm::Request request = request_for(session_, stage, rehearsal_only);
    Strings argv = session_.options().job_command;
    append(argv, {"--work-dir", session_.work().root(), "-j", std::to_string(request.cores),
                  rehearsal_only ? "--rehearsal-job" : "--job", stage.name()});
    if (request.memory > 0) argv.push_back(fmt::format("--memory={}", request.memory));
    ToolRun run{slurm::job_command(request, argv), job_file(session_, stage, ".log"), {}};
    run.command.cwd = session_.options().job_directory;
    fs::remove(job_file(session_, stage, ".json"));
    write_file(run.log, "");
    jobs_.push_back({&stage, run, std::make_unique<Process>(run.command, run.log)});
  }

  TaskResult collect(SubmittedJob& job) const {
    job.run.exit = job.process->exit();
    const Json outcome = load_json(job_file(session_, *job.stage, ".json"));
    if (outcome.is_null()) return {job.stage, {slurm::explain_loss(job.run)}};
    return TaskResult::from_json(*job.stage, outcome);
  }

  Session& session_;
  Progress& progress_;
  std::list<SubmittedJob> jobs_;
};

}  // namespace

std::unique_ptr<Executor> make_slurm_executor(Session& session, Progress& progress) {
  return std::make_unique<SlurmExecutor>(session, progress);
}

void work_as_job(Session& session, const std::string& name, bool rehearsal_only, Progress& progress) {
  const Stage& stage = session.graph().at(name);
  TaskResult result{&stage};
  append(result.findings, findings_of([&] {
           for (const auto& earlier : session.graph().ancestors_of(name)) {
             const auto record = earlier == name ? std::nullopt : Record::load(session.work().record(earlier));
             if (record) session.records()[earlier] = *record;
           }
           for (const Stage* member : session.selected()) {
             if (rehearsal_only && rehearsal_group_of(session, *member) == rehearsal_group_of(session, stage))
               throw_if_error(in_stage(member->check_machine(), member->name()));
           }
           rehearse_for(session, stage, session.work().rehearsals(), progress);
           if (rehearsal_only) return;
           result = execute_stage(session, stage, check_freshness(session, stage, session.view_of(stage)), progress);
         }));
  // Slurm signals all of a job's processes, so a child's death may be the first sign of a cancellation.
  if (!result.findings.empty()) Process::wait({}, 1);
  write_file(job_file(session, stage, ".json"), result.to_json().dump());
}

}  // namespace pgo
