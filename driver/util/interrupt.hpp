// Turns SIGINT, SIGTERM and SIGHUP into an exception, so that destructors stop the children.
#pragma once

namespace pgo {

// Not a std::exception: no handler for errors may swallow it.
struct Interrupted {
  int signal;
};

void catch_interrupts();
// Before an exec: puts back what the process started with.
void release_interrupts();
void throw_if_interrupted();
// Ends the process by the signal, as a calling shell or make expects.
[[noreturn]] void die_by_signal(int signal);

}  // namespace pgo
