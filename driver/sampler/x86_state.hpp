// The registers and flags of an x86-64 forecast. Any of them may be unknown, and so is all that is made from one.
#pragma once

#include <Zydis/Zydis.h>
#include <sys/user.h>

#include <optional>

#include "driver/sampler/memory.hpp"

namespace pgo::sampler::x86 {

using Value = std::optional<uint64_t>;
using Operand = ZydisDecodedOperand;

struct Instruction {
  std::array<uint8_t, ZYDIS_MAX_INSTRUCTION_LENGTH> bytes;
  ZydisDecodedInstruction info;
  std::array<Operand, ZYDIS_MAX_OPERAND_COUNT> operands;
};

// The x87, vector and mask registers, as XSAVE lays them out.
struct alignas(64) ExtendedState {
  std::array<uint8_t, 2688> bytes;
};
bool is_extended(ZydisRegister name);
bool uses_extended_state(const Instruction& instruction);

inline uint64_t mask_of(unsigned bits) { return bits >= 64 ? UINT64_MAX : (uint64_t{1} << bits) - 1; }
inline int64_t signed_of(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

class State {
 public:
  State(pid_t thread, const user_regs_struct& registers, Memory& memory);

  // The address of the next instruction. It is advanced before the current one executes.
  uint64_t next = 0;
  // Set by a write to an unknown address, after which no memory can be trusted.
  bool lost = false;

  Value get(ZydisRegister name) const;
  void set(ZydisRegister name, Value value);
  Value address_of(const Operand& operand) const;
  // Up to 64 bits. Immediates come sign-extended.
  Value read(const Operand& operand);
  void write(const Operand& operand, Value value);
  void push(Value value);
  Value pop();

  std::optional<bool> flag(uint32_t which) const;
  void set_flag(uint32_t which, bool value);
  void forget_flags(uint32_t which) { known_flags_ &= ~which; }
  // Zero, sign and parity.
  void set_result_flags(uint64_t result, unsigned bits);
  // By the low four bits of a Jcc, SETcc or CMOVcc opcode.
  std::optional<bool> condition(unsigned opcode) const;

  // All bits, known or not.
  const std::array<uint64_t, 16>& general() const { return general_; }
  uint32_t flags() const { return flags_; }
  uint32_t known_flags() const { return known_flags_; }
  // Null once any of it is unknown.
  ExtendedState* extended();
  Memory& memory() { return memory_; }

  // Makes unknown all that the instruction writes.
  void forget_outputs(const Instruction& instruction);

 private:
  Value load(Value address, size_t size);
  void store(Value address, Value value, size_t size);

  // Read from the thread when it is first needed.
  ExtendedState extended_;
  enum class Knowledge : uint8_t { unread, known, unknown } extended_is_ = Knowledge::unread;
  pid_t thread_;
  Memory& memory_;
  // Bits are known one by one, since compilers write a register's low byte and then test only that.
  std::array<uint64_t, 16> general_;
  std::array<uint64_t, 16> known_bits_{};
  uint64_t fs_base_;
  uint32_t flags_;
  uint32_t known_flags_ = UINT32_MAX;
};

// Everything but branches.
void execute(State& state, const Instruction& instruction);
// On the sampler's own processor. False if an input is unknown, or the instruction faults or does more than compute.
bool execute_natively(State& state, const Instruction& instruction);

}  // namespace pgo::sampler::x86
