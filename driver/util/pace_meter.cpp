#include "driver/util/pace_meter.hpp"

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <numeric>

#include "driver/util/machine.hpp"

namespace pgo {
namespace {

// The meter then takes about a hundredth of the core.
constexpr auto pause_between_pieces = std::chrono::milliseconds(3);
constexpr uint64_t steps_of_a_piece = 20'000;

double seconds_of_this_thread() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + (static_cast<double>(now.tv_nsec) / 1e9);
}

// It stays in registers, so what the measured program leaves in the caches cannot change its time. Its steps are
// independent, so it competes for the units that twins share.
void do_a_piece() {
  uint64_t a = 1;
  uint64_t b = 2;
  uint64_t c = 3;
  uint64_t d = 4;
  for (uint64_t step = 0; step < steps_of_a_piece; ++step) {
    a += step;
    b ^= step;
    c += 3;
    d ^= 7U;
    asm volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d));
  }
}

}  // namespace

PaceMeter::PaceMeter(int core) {
  // The new thread inherits the mask, and must take no signal that is meant to wake the first.
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  thread_ = std::jthread([this, core](const std::stop_token& stop) { measure(stop, core); });
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
}

void PaceMeter::measure(const std::stop_token& stop, int core) {
  move_to_core(core);
  while (seconds_.empty() || !stop.stop_requested()) {
    const double start = seconds_of_this_thread();
    do_a_piece();
    seconds_.push_back(seconds_of_this_thread() - start);
    std::this_thread::sleep_for(pause_between_pieces);
  }
}

double PaceMeter::finish() {
  thread_.request_stop();
  thread_.join();
  // An interrupt falls into some pieces.
  std::ranges::sort(seconds_);
  seconds_.resize(seconds_.size() - (seconds_.size() / 10));
  const double mean = std::accumulate(seconds_.begin(), seconds_.end(), 0.0) / static_cast<double>(seconds_.size());
  static const double first = mean;
  // Some sandboxes have only a coarse clock.
  return first > 0 && seconds_.front() > 0 ? mean / first : 1;
}

}  // namespace pgo
