// Every command runs under a supervisor: a fork of the driver that adopts whatever the command leaves behind.
// So each command's daemons can be told apart and waited for, and they are stopped even if the driver is killed.
#pragma once

#include <sys/types.h>

#include "driver/util/command.hpp"

namespace pgo {

// What a supervisor writes to its pipe. The pipe closes when no descendant is left.
struct SupervisorReport {
  enum class Event : uint8_t { started, not_started, exited, all_ended };
  Event event;
  int value;  // the pid, errno or wait status
  double seconds;
  long peak_kib;
  // Of all descendants, when they have ended.
  double user_seconds = 0;
  double kernel_seconds = 0;
};

// Returns the supervisor's pid. SIGTERM makes it stop everything below it.
pid_t start_supervisor(const Command& command, const fs::path& log, int report_fd);

}  // namespace pgo
