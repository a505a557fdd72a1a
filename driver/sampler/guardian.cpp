#include "driver/sampler/guardian.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace pgo::sampler {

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
