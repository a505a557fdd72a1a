// Attaches to threads, stops them in their own code, and lets them go again.
//
// A thread that has entered a system call is left alone. ptrace can detach only from a stopped thread, but it also
// lets go when the tracing thread ends. So the sampler traces from a thread that it can replace.
#pragma once

#include <functional>
#include <map>

#include "driver/sampler/interrupted_call.hpp"
#include "driver/sampler/stop_timer.hpp"

namespace pgo::sampler {

class Tracer {
 public:
  // Called while a thread stands still. Returns its new wait status, if it has one.
  using Visitor = std::function<std::optional<int>(const Machine& machine)>;

  explicit Tracer(Visitor visit) : visit_(std::move(visit)) {}

  // False if ptrace is not allowed.
  bool request_stop(pid_t thread);
  // For all that waitpid reports. Returns the thread's last wait status.
  int handle(pid_t thread, int status);

  // To be called often. True if a thread has long been in the kernel instead of stopping.
  bool check_for_stragglers();
  // Releases all threads if it can; the calling thread must then end. Returns those that were only waiting for a core.
  std::optional<std::vector<pid_t>> give_up();

  bool is_tracing(pid_t thread) const { return tracees_.contains(thread); }
  // Whether its stop may still bring a sample.
  bool is_stopping(pid_t thread) const;
  bool is_idle() const { return tracees_.empty(); }

 private:
  struct Tracee {
    uint64_t since = 0;
    bool is_interrupted = false;
    bool is_late = false;
    std::optional<StopTimer> timer;
    std::optional<InterruptedCall> call;
  };

  static bool awaits_its_turn(pid_t thread, const Tracee& tracee);
  bool can_leave_all() const;
  bool was_first_tick(uint64_t elapsed);
  // False if the thread stays traced.
  bool handle_stop(pid_t thread, Tracee& tracee, int& status);

  Visitor visit_;
  Guardian guardian_;
  std::map<pid_t, Tracee> tracees_;
  uint64_t quickest_stop_ = UINT64_MAX;
};

}  // namespace pgo::sampler
