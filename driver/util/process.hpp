// A running command and all that it started. Output goes to files, so nothing ever waits on a pipe.
#pragma once

#include <sys/types.h>

#include "driver/util/command.hpp"
#include "driver/util/process_table.hpp"

namespace pgo {

struct ProcessorTime {
  double user = 0;
  double kernel = 0;

  double total() const { return user + kernel; }
  void add(const ProcessorTime& more) { *this = {user + more.user, kernel + more.kernel}; }
};

struct Exit {
  int code = 0;
  int signal = 0;
  int start_error = 0;  // errno, if the program never ran
  double seconds = 0;
  uint64_t peak_bytes = 0;

  bool ok() const { return code == 0 && signal == 0 && start_error == 0; }
  // As a shell reports it.
  int status() const { return signal != 0 ? 128 + signal : code; }
  // "exited with status 2", "was killed by SIGSEGV"
  std::string describe() const;
};

std::string signal_name(int signal);

class Process {
 public:
  // The supervisor writes this to its pipe after each change. The pipe closes when no descendant is left.
  struct Report {
    pid_t pid = 0;
    bool exited = false;
    Exit exit = {};
    ProcessorTime processor_time = {};
  };

  Process(const Command& command, const fs::path& log);
  // Stops whatever still runs, and waits until it is gone.
  ~Process();

  // Sleeps until one of the processes has news, or the time is up. Throws Interrupted.
  static void wait(const std::vector<Process*>& processes, double seconds);

  // Whether the command itself has exited. Its descendants may still run.
  bool exited() const { return known_.exited; }
  const Exit& exit() const { return known_.exit; }
  bool all_ended() const { return all_ended_; }
  // Of the command and all that it started. It is known once all have ended.
  const ProcessorTime& processor_time() const { return known_.processor_time; }

  pid_t pid() const { return known_.pid; }
  std::vector<ProcessFacts> remaining() const;
  std::vector<pid_t> remaining_ids() const;
  // Gives them no time to tidy up, nor to start more.
  void kill_all() const;

 private:
  void read_reports();

  Descriptor reports_;
  pid_t supervisor_ = 0;
  Report known_;
  bool all_ended_ = false;
};

// Waits until no other process holds the lock, and holds it for as long as the result lives. Throws Interrupted.
Descriptor lock_file(const fs::path& file, const std::function<void()>& while_waiting = {});

// The stdout and stderr of a quick query such as `--version`, if it succeeds. Throws std::system_error if it hangs.
std::optional<std::string> query_program(const Strings& argv);

}  // namespace pgo
