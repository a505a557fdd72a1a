#include "driver/engine/executor.hpp"

#include "driver/engine/local_executor.hpp"
#include "driver/engine/slurm_executor.hpp"

namespace pgo {

std::unique_ptr<Executor> make_executor(Session& session, RunObserver& observer) {
  if (session.options().slurm) return std::make_unique<SlurmExecutor>(session, observer);
  return std::make_unique<LocalExecutor>(session, observer, session.work().rehearsals());
}

}  // namespace pgo
