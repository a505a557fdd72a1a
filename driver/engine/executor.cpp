#include "driver/engine/executor.hpp"

#include "driver/engine/local_executor.hpp"
#include "driver/engine/slurm_executor.hpp"

namespace pgo {

Json TaskResult::to_json() const {
  return Json::object(
      {{"findings", pgo::to_json(findings)}, {"nothing_redone", nothing_redone}, {"commands", commands}});
}

TaskResult TaskResult::from_json(const Stage& stage, const Json& json) {
  return {&stage, findings_from_json(json["findings"]), json["nothing_redone"].boolean(), json["commands"].texts()};
}

std::unique_ptr<Executor> make_executor(Session& session, RunObserver& observer) {
  if (session.options().slurm) return std::make_unique<SlurmExecutor>(session, observer);
  return std::make_unique<LocalExecutor>(session, observer, session.work().rehearsals());
}

}  // namespace pgo
