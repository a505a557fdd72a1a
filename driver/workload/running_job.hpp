// One job, from its start until the last of its processes has ended.
#pragma once

#include "driver/util/clock.hpp"
#include "driver/util/pace_meter.hpp"
#include "driver/workload/hooks.hpp"

namespace pgo {

class RunningJob {
 public:
  // Output goes to `log`, and a server's to a file beside it.
  RunningJob(Job job, const Case& definition, WorkloadHooks& hooks, fs::path log);

  std::vector<Process*> processes();
  // Moves on after a wait. True once nothing is left running. Throws workload-failed.
  bool step();
  // While a server is watched for its start or its end, waits should be short.
  bool is_polling() const { return phase_ == Phase::starting_server || port_to_knock_on_.has_value(); }

  const Job& job() const { return job_; }
  // Of the command, or of a server's client.
  const Exit& exit() const { return worker_->exit(); }
  // Since its server was told to stop, if it has one.
  double seconds_stopping() const { return server_ ? in_phase_.seconds() : 0; }
  // How slow the core of a pinned server was. Other jobs share their core with their rivals, or have none of their own.
  double slowness() const { return slowness_; }
  Paths logs() const;
  const Findings& findings() const { return findings_; }

 private:
  enum class Phase : uint8_t { starting_server, working, ending };

  const Command& work() const { return job_.client ? *job_.client : job_.command; }
  fs::path server_log() const { return fs::path(log_).replace_extension(".server.log"); }
  void enter(Phase phase);
  void await_server(const Server& server);
  void await_work();
  bool await_end();
  void check_server_alive(std::string_view when);
  // Returns how many processes were signalled.
  size_t signal_all(int signal);
  [[noreturn]] void fail_work(std::string_view problem, std::string fix) const;
  [[noreturn]] void fail_server(std::string_view problem, std::string fix) const;

  Job job_;
  const Case& case_;
  WorkloadHooks& hooks_;
  fs::path log_;
  std::unique_ptr<Process> server_;
  std::unique_ptr<Process> worker_;
  std::optional<PaceMeter> pace_;
  double slowness_ = 1;
  Phase phase_ = Phase::working;
  Stopwatch in_phase_;
  std::optional<int> port_to_knock_on_;
  bool stop_passed_on_ = false;
  bool terminated_ = false;
  Findings findings_;
};

}  // namespace pgo
