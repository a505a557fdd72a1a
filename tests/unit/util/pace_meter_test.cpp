#include "driver/util/pace_meter.hpp"

#include <unistd.h>

#include <csignal>

#include "driver/util/machine.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

TEST(PaceMeter, HasAFigureForTheShortestJobAndLeavesItsCallerOnAllCores) {
  const std::vector<int> cores = allowed_cores();
  EXPECT_GT(PaceMeter(cores.back()).finish(), 0);
  EXPECT_EQ(allowed_cores(), cores);
}

TEST(PaceMeter, LeavesSignalsToTheThreadThatWaitsForThem) {
  const PaceMeter meter(allowed_cores().back());
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &awaited, &before);
  // In the meter's thread it would end the process.
  kill(getpid(), SIGUSR1);
  EXPECT_EQ(sigwaitinfo(&awaited, nullptr), SIGUSR1);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace
}  // namespace pgo
