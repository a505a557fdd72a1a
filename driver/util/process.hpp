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
  Process(const Command& command, const fs::path& log);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Stops whatever still runs, and waits until it is gone.
  ~Process();

  // Sleeps until one of the processes has news, or the time is up. Throws Interrupted.
  static void wait(const std::vector<Process*>& processes, double seconds);

  // Whether the command itself has exited. Its descendants may still run.
  bool exited() const { return exited_; }
  const Exit& exit() const { return exit_; }
  bool all_ended() const { return all_ended_; }
  // Of the command and all that it started. It is known once all have ended.
  const ProcessorTime& processor_time() const { return processor_time_; }
  // How many this process has started so far.
  static uint64_t count() { return count_; }

  pid_t pid() const { return pid_; }
  std::vector<ProcessFacts> remaining() const;
  std::vector<pid_t> remaining_ids() const;
  // Gives them no time to tidy up, nor to start more.
  void kill_all() const;

 private:
  void read_reports();

  static inline uint64_t count_ = 0;
  Descriptor reports_;
  pid_t supervisor_ = 0;
  pid_t pid_ = 0;
  Exit exit_;
  ProcessorTime processor_time_;
  bool exited_ = false;
  bool all_ended_ = false;
};

// Waits until no other process holds the lock, and holds it for as long as the result lives. Throws Interrupted.
Descriptor lock_file(const fs::path& file, const std::function<void()>& while_waiting = {});

// The stdout and stderr of a quick query such as `--version`, if it succeeds. Throws std::system_error if it hangs.
std::optional<std::string> query_program(const Strings& argv);

}  // namespace pgo
