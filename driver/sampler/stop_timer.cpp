#include "driver/sampler/stop_timer.hpp"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace pgo::sampler {

StopTimer::StopTimer(pid_t thread) {
  perf_event_attr clock{};
  clock.size = sizeof clock;
  clock.type = PERF_TYPE_SOFTWARE;
  clock.config = PERF_COUNT_SW_CPU_CLOCK;
  clock.sample_period = period;
  clock.disabled = 1;
  clock.exclude_kernel = 1;
  clock.exclude_hv = 1;
  Descriptor event(static_cast<int>(syscall(SYS_perf_event_open, &clock, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  const f_owner_ex owner{F_OWNER_TID, thread};
  if (event.get() >= 0 && fcntl(event.get(), F_SETOWN_EX, &owner) == 0 && fcntl(event.get(), F_SETSIG, SIGSTOP) == 0 &&
      fcntl(event.get(), F_SETFL, O_ASYNC) == 0) {
    event_ = std::move(event);
  }
}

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

void StopTimer::start() const { ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, 1); }

void StopTimer::slow_down() const {
  const uint64_t longer = 8 * period;
  ioctl(event_.get(), PERF_EVENT_IOC_PERIOD, &longer);
}

uint64_t StopTimer::elapsed() const {
  uint64_t count = 0;
  return read(event_.get(), &count, sizeof count) == sizeof count ? count : 0;
}

Guardian::Slots& Guardian::shared_slots() {
  void* memory = mmap(nullptr, sizeof(Slots), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_errno("cannot start", "pgo-guardian");
  return *new (memory) Slots{};
}

Guardian::Guardian()
    : process_("pgo-guardian", [this, sampler = getpid()](int socket) {
        char nothing = 0;
        if (read(socket, &nothing, 1) != 0) return;
        // The timers may close a moment after the socket.
        while (getppid() == sampler) usleep(100);
        continue_all();
      }) {}

Guardian::~Guardian() { continue_all(); }

bool Guardian::replace(pid_t from, pid_t to) {
  auto* const slot = std::ranges::find_if(slots_, [&](const auto& each) { return each == from; });
  if (slot == slots_.end()) return false;
  *slot = to;
  return true;
}

void Guardian::continue_all() const {
  for (const auto& slot : slots_) {
    if (const pid_t thread = slot; thread != 0) kill(thread, SIGCONT);
  }
}

}  // namespace pgo::sampler
