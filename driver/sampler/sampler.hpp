// Samples a command and all that it starts.
//
// A thread is traced only around the moment of its sample, and if the sampler dies, the program runs on.
#pragma once

#include <random>

#include "driver/sampler/burst.hpp"
#include "driver/sampler/recorder.hpp"
#include "driver/sampler/signal_relay.hpp"
#include "driver/sampler/threads.hpp"
#include "driver/sampler/tracer.hpp"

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
  // True once the recording is over, and false if the calling thread must be replaced.
  bool trace();
  // False once there is no child left.
  bool collect_news();
  void request_stops(const std::vector<pid_t>& threads);
  void await_signal(uint64_t nanoseconds);
  std::optional<int> take_sample(const Machine& machine);
  uint64_t interval() const;

  Settings settings_;
  Recorder recorder_;
  Memory memory_;
  SignalRelay relay_;
  Tracer tracer_{[this](const Machine& machine) { return take_sample(machine); }};
  Threads threads_;
  std::vector<pid_t> still_due_;  // threads still owed a sample when the last tracing thread ended
  std::minstd_rand random_{std::random_device()()};
  pid_t command_ = 0;
  std::optional<int> command_status_;
  uint64_t command_ended_at_ = 0;
  Totals totals_;
};

}  // namespace pgo::sampler
