#include "driver/util/process.hpp"

#include <csignal>

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Processes = InDirectory;

TEST_F(Processes, ADaemonIsWaitedForAfterItsParent) {
  Process process({{"sh", "-c", "setsid sh -c 'until [ -e go ]; do sleep 0.01; done; echo late' & exit 3"}, {}, path()},
                  path("log"));
  while (!process.exited()) Process::wait({&process}, 1);
  EXPECT_EQ(process.exit().code, 3);
  EXPECT_FALSE(process.all_ended());
  write("go", "");
  while (!process.all_ended()) Process::wait({&process}, 1);
  EXPECT_EQ(read_file(path("log")), "late\n");
}

TEST_F(Processes, NothingOutlivesTheObject) {
  std::vector<pid_t> started;
  {
    Process process({{"sh", "-c", "setsid sleep 100 & sleep 100"}}, path("log"));
    while ((started = process.remaining_ids()).size() < 2) Process::wait({&process}, 0.01);
  }
  for (const pid_t pid : started) EXPECT_NE(kill(pid, 0), 0);
}

TEST_F(Processes, SaysHowItEnded) {
  const auto ending = [&](const Strings& argv) {
    Process process({argv}, path("log"));
    while (!process.exited()) Process::wait({&process}, 1);
    return process.exit().describe();
  };
  EXPECT_EQ(ending({"sh", "-c", "kill -SEGV $$"}), "was killed by SIGSEGV");
  EXPECT_EQ(ending({"sh", "-c", "kill -ALRM $PPID"}), "was killed by SIGALRM");
  EXPECT_THAT(ending({"no-such-program"}), HasSubstr("could not be started"));
}

}  // namespace
}  // namespace pgo
