// Runs one instruction in the sampler, between code that loads all registers and code that saves them.
#pragma once

#include <span>

#include "driver/sampler/x86_state.hpp"

namespace pgo::sampler::x86 {

class Trampoline {
 public:
  static constexpr size_t operand_size = 64;
  struct Registers {
    std::array<uint64_t, 16> general;  // the stack pointer is left out
    uint64_t flags;
  };

  Trampoline();
  // False where a process may not write code, or the processor has no XSAVE.
  bool works() const { return code_ != nullptr; }
  // Stands in for the instruction's memory operand.
  uint8_t* operand() const;
  // The distance to `operand()` is filled in at the offset `distance`. False if the instruction faults.
  bool run(std::span<const uint8_t> instruction, std::optional<size_t> distance, Registers& registers,
           ExtendedState* extended);

 private:
  uint8_t* code_ = nullptr;
};

}  // namespace pgo::sampler::x86
