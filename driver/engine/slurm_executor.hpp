// --slurm: stages as jobs. Each job is this program again, told to do one stage in the shared work directory. The run
// that submits them keeps the lock.
#pragma once

#include "driver/engine/executor.hpp"

namespace pgo {

std::unique_ptr<Executor> make_slurm_executor(Session& session, Progress& progress);

// The job's side.
void work_as_job(Session& session, const std::string& stage, bool rehearsal_only, Progress& progress);

}  // namespace pgo
