#include "driver/util/job_slots.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

class Slots : public InDirectory {
 protected:
  // Locks belong to a process, so only another one sees them.
  static bool another_process_finds_a_core(const JobSlots& slots) {
    const pid_t child = fork();
    if (child == 0) _exit(slots.has_idle_core() ? 0 : 1);
    int status = 0;
    waitpid(child, &status, 0);
    return status == 0;
  }
};

TEST_F(Slots, AJobHoldsItsCoreUntilItEnds) {
  const JobSlots slots{write("slots", ""), 1, 4};
  std::optional<JobSlot> job(std::in_place, slots);
  EXPECT_FALSE(another_process_finds_a_core(slots));
  job.reset();
  EXPECT_TRUE(another_process_finds_a_core(slots));
}

TEST_F(Slots, AJobTakesOneCoreHoweverMuchMemoryItWants) {
  const JobSlots slots{write("slots", ""), 2, 4};
  const JobSlot job(slots, 99);
  EXPECT_TRUE(another_process_finds_a_core(slots));
}

TEST_F(Slots, JobsThatTakeTurnsNeverOverlapEvenAfterAnExec) {
  const JobSlots slots{write("slots", ""), 2, 4};
  const std::string script = "cd " + path("").string() + " && mkdir busy && sleep 0.2 && rmdir busy";
  for (int job = 0; job < 2; ++job) {
    if (fork() != 0) continue;
    const JobSlot slot(slots, 1, true);
    execlp("sh", "sh", "-c", script.c_str(), nullptr);
    _exit(1);
  }
  for (int status = 0; wait(&status) > 0;) EXPECT_EQ(status, 0);
}

TEST_F(Slots, AJobsChildrenWorkWithinItsSlot) {
  JobSlots{path("slots"), 3, 4}.publish();
  EXPECT_EQ(JobSlots::take_published().value_or(JobSlots{}).cores, 3);
  EXPECT_FALSE(JobSlots::take_published());
}

}  // namespace
}  // namespace pgo
