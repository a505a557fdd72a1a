// All that the sampler must know about a processor. The files named x86_* are its one implementation.
#pragma once

#include <sys/types.h>

#include <memory>

#include "driver/formats/recording.hpp"
#include "driver/sampler/memory.hpp"

namespace pgo::sampler {

struct SystemCall {
  long number = 0;
  std::array<uint64_t, 6> arguments{};
  long result = 0;
};

// The registers of a stopped thread.
class Machine {
 public:
  static std::unique_ptr<Machine> create();
  virtual ~Machine() = default;

  // False if the thread has gone, or runs code of another kind.
  virtual bool load(pid_t thread) = 0;
  virtual uint64_t program_counter() const = 0;
  // Equal only if the thread has not moved.
  virtual size_t digest() const = 0;

  // Works out the next `wanted` taken branches without running the thread or changing it. They come oldest first,
  // and end early at a system call or at a branch that depends on something unknown.
  virtual std::vector<Branch> forecast(Memory& memory, size_t wanted) = 0;
  // Where the next instruction leads unless it branches; nothing if it must not be stepped.
  struct NextInstruction {
    uint64_t following = 0;
    bool can_branch = false;
    bool always_branches = false;
  };
  virtual std::optional<NextInstruction> next_instruction(Memory& memory) = 0;

  // The call that the thread is just leaving, if it is.
  virtual std::optional<SystemCall> system_call() const = 0;
  // The address of `size` bytes of stack that the thread keeps nothing in.
  virtual uint64_t spare_stack(size_t size) const = 0;
  // These two start from the registers as loaded, and write them to the thread.
  virtual void set_result(pid_t thread, long result) const = 0;
  virtual void issue(pid_t thread, const SystemCall& call) const = 0;
};

}  // namespace pgo::sampler
