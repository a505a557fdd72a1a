// Samples a command and all that it starts.
//
// A thread is traced only for the moment of its sample. So signals, forks and execs never pass through the sampler,
// and if it dies, the program runs on.
#pragma once

#include <random>
#include <set>

#include "driver/sampler/burst.hpp"
#include "driver/sampler/interrupted_call.hpp"
#include "driver/sampler/recorder.hpp"
#include "driver/sampler/threads.hpp"

namespace pgo::sampler {

struct Settings {
  fs::path output;
  Strings command;
  double overhead = 1;  // how long threads may stand still, as a share of the time that they run
  double linger = 60;   // seconds to follow what the command leaves behind
  Technique technique = Technique::forecast;
};

struct Totals {
  uint64_t bursts = 0;
  uint64_t branches = 0;
  uint64_t steps = 0;
  uint64_t mispredicted = 0;
  uint64_t refused = 0;  // times that ptrace was not allowed
  double seconds = 0;    // that threads were held
};

class Sampler {
 public:
  explicit Sampler(Settings settings) : settings_(std::move(settings)), recorder_(settings_.output) {}

  // Returns the command's wait status.
  int run();
  const Totals& totals() const { return totals_; }

 private:
  void start_command();
  // False once there is no child left.
  bool collect_news();
  void interrupt_due_threads();
  void handle(pid_t thread, int status);
  std::optional<int> take_sample(pid_t thread);
  uint64_t interval() const;

  Settings settings_;
  Recorder recorder_;
  Threads threads_;
  std::unique_ptr<Machine> machine_ = Machine::create();
  Memory memory_;
  std::minstd_rand random_{std::random_device()()};
  std::set<pid_t> attached_;
  std::map<pid_t, std::unique_ptr<InterruptedCall>> calls_;
  pid_t command_ = 0;
  std::optional<int> command_status_;
  uint64_t command_ended_at_ = 0;
  Totals totals_;
};

}  // namespace pgo::sampler
