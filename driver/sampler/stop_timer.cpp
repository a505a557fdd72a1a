#include "driver/sampler/stop_timer.hpp"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace pgo::sampler {
namespace {

Descriptor open_event(pid_t thread) {
  perf_event_attr clock{};
  clock.size = sizeof clock;
  clock.type = PERF_TYPE_SOFTWARE;
  clock.config = PERF_COUNT_SW_CPU_CLOCK;
  clock.sample_period = StopTimer::period;
  clock.disabled = 1;
  clock.exclude_kernel = 1;
  clock.exclude_hv = 1;
  Descriptor event(static_cast<int>(syscall(SYS_perf_event_open, &clock, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  const f_owner_ex owner{F_OWNER_TID, thread};
  if (event.get() < 0 || fcntl(event.get(), F_SETOWN_EX, &owner) != 0 || fcntl(event.get(), F_SETSIG, SIGSTOP) != 0 ||
      fcntl(event.get(), F_SETFL, O_ASYNC) != 0) {
    return Descriptor(-1);
  }
  return event;
}

}  // namespace

bool StopTimer::is_available() {
  // It stays open, since the kernel takes milliseconds to set up the first event after a time with none.
  static const StopTimer probe(getpid());
  return probe.is_open();
}

bool StopTimer::is_queued_for(pid_t thread) {
  siginfo_t signal{};
  for (__ptrace_peeksiginfo_args next{0, 0, 1}; ptrace(PTRACE_PEEKSIGINFO, thread, &next, &signal) == 1; ++next.off) {
    if (has_sent(signal)) return true;
  }
  return false;
}

StopTimer::StopTimer(pid_t thread) : event_(open_event(thread)) {}

void StopTimer::start() const { ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, 1); }

void StopTimer::slow_down() const {
  const uint64_t longer = 8 * period;
  ioctl(event_.get(), PERF_EVENT_IOC_PERIOD, &longer);
}

uint64_t StopTimer::elapsed() const {
  uint64_t count = 0;
  return read(event_.get(), &count, sizeof count) == sizeof count ? count : 0;
}

}  // namespace pgo::sampler
