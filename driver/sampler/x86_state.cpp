#include "driver/sampler/x86_state.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <algorithm>
#include <bit>

namespace pgo::sampler::x86 {
namespace {

// Where a general register lies among the sixteen.
struct Slice {
  size_t index;
  unsigned shift;
  unsigned bits;
};

std::optional<Slice> slice_of(ZydisRegister name) {
  const auto from = [&](ZydisRegister first) { return static_cast<size_t>(name - first); };
  if (name < ZYDIS_REGISTER_AL || name > ZYDIS_REGISTER_R15) return std::nullopt;
  if (name >= ZYDIS_REGISTER_RAX) return Slice{from(ZYDIS_REGISTER_RAX), 0, 64};
  if (name >= ZYDIS_REGISTER_EAX) return Slice{from(ZYDIS_REGISTER_EAX), 0, 32};
  if (name >= ZYDIS_REGISTER_AX) return Slice{from(ZYDIS_REGISTER_AX), 0, 16};
  if (name >= ZYDIS_REGISTER_SPL) return Slice{from(ZYDIS_REGISTER_SPL) + 4, 0, 8};
  if (name >= ZYDIS_REGISTER_AH) return Slice{from(ZYDIS_REGISTER_AH), 8, 8};
  return Slice{from(ZYDIS_REGISTER_AL), 0, 8};
}

}  // namespace

bool is_extended(ZydisRegister name) {
  const ZydisRegisterClass kind = ZydisRegisterGetClass(name);
  return kind == ZYDIS_REGCLASS_X87 || kind == ZYDIS_REGCLASS_MMX || kind == ZYDIS_REGCLASS_XMM ||
         kind == ZYDIS_REGCLASS_YMM || kind == ZYDIS_REGCLASS_ZMM || kind == ZYDIS_REGCLASS_MASK ||
         name == ZYDIS_REGISTER_MXCSR || name == ZYDIS_REGISTER_X87CONTROL || name == ZYDIS_REGISTER_X87STATUS ||
         name == ZYDIS_REGISTER_X87TAG;
}

bool uses_extended_state(const Instruction& instruction) {
  const ZydisDecodedInstruction& info = instruction.info;
  const auto names_it = [](const Operand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && is_extended(operand.reg.value);
  };
  // Some, such as VZEROUPPER and FLDCW, name no register.
  return info.meta.category == ZYDIS_CATEGORY_AVX || info.meta.category == ZYDIS_CATEGORY_X87_ALU ||
         info.meta.category == ZYDIS_CATEGORY_MMX ||
         std::any_of(instruction.operands.begin(), instruction.operands.begin() + info.operand_count, names_it);
}

State::State(pid_t thread, const user_regs_struct& r, Memory& memory)
    : next(r.rip),
      thread_(thread),
      memory_(memory),
      general_{r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi,
               r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
      fs_base_(r.fs_base),
      flags_(static_cast<uint32_t>(r.eflags)) {
  known_bits_.fill(UINT64_MAX);
}

ExtendedState* State::extended() {
  if (extended_is_ == Knowledge::unread) {
    iovec area{&extended_, sizeof extended_};
    extended_is_ = ptrace(PTRACE_GETREGSET, thread_, NT_X86_XSTATE, &area) == 0 ? Knowledge::known : Knowledge::unknown;
  }
  return extended_is_ == Knowledge::known ? &extended_ : nullptr;
}

Value State::get(ZydisRegister name) const {
  if (name == ZYDIS_REGISTER_NONE) return 0;
  if (name == ZYDIS_REGISTER_RIP) return next;
  const auto slice = slice_of(name);
  if (!slice || (~known_bits_[slice->index] & (mask_of(slice->bits) << slice->shift)) != 0) return std::nullopt;
  return (general_[slice->index] >> slice->shift) & mask_of(slice->bits);
}

void State::set(ZydisRegister name, Value value) {
  const auto slice = slice_of(name);
  if (!slice) return;
  const uint64_t mask = mask_of(slice->bits) << slice->shift;
  // A 32-bit write clears the upper half.
  const uint64_t kept = slice->bits >= 32 ? 0 : ~mask;
  general_[slice->index] = (general_[slice->index] & kept) | ((value.value_or(0) << slice->shift) & mask);
  known_bits_[slice->index] = (known_bits_[slice->index] & kept) | (value ? ~kept : 0);
}

Value State::address_of(const Operand& operand) const {
  const Value base = get(operand.mem.base);
  const Value index = get(operand.mem.index);
  if (!base || !index || operand.mem.segment == ZYDIS_REGISTER_GS) return std::nullopt;
  const uint64_t segment = operand.mem.segment == ZYDIS_REGISTER_FS ? fs_base_ : 0;
  return segment + *base + (*index * operand.mem.scale) + static_cast<uint64_t>(operand.mem.disp.value);
}

Value State::load(Value address, size_t size) {
  uint64_t value = 0;
  if (!address || size > sizeof value || !memory_.read(*address, &value, size)) return std::nullopt;
  return value;
}

void State::store(Value address, Value value, size_t size) {
  if (address)
    memory_.write(*address, value && size <= sizeof *value ? &*value : nullptr, size);
  else
    lost = true;
}

Value State::read(const Operand& operand) {
  if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return operand.imm.value.u;
  if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return load(address_of(operand), operand.size / 8);
  return get(operand.reg.value);
}

void State::write(const Operand& operand, Value value) {
  if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
    store(address_of(operand), value, operand.size / 8);
  else
    set(operand.reg.value, value);
}

void State::push(Value value) {
  const Value top = get(ZYDIS_REGISTER_RSP);
  set(ZYDIS_REGISTER_RSP, top ? Value(*top - 8) : top);
  store(get(ZYDIS_REGISTER_RSP), value, 8);
}

Value State::pop() {
  const Value top = get(ZYDIS_REGISTER_RSP);
  set(ZYDIS_REGISTER_RSP, top ? Value(*top + 8) : top);
  return load(top, 8);
}

std::optional<bool> State::flag(uint32_t which) const {
  if ((known_flags_ & which) == 0) return std::nullopt;
  return (flags_ & which) != 0;
}

void State::set_flag(uint32_t which, bool value) {
  known_flags_ |= which;
  flags_ = value ? flags_ | which : flags_ & ~which;
}

void State::set_result_flags(uint64_t result, unsigned bits) {
  set_flag(ZYDIS_CPUFLAG_ZF, (result & mask_of(bits)) == 0);
  set_flag(ZYDIS_CPUFLAG_SF, signed_of(result, bits) < 0);
  set_flag(ZYDIS_CPUFLAG_PF, std::popcount(result & 0xFFU) % 2 == 0);
}

std::optional<bool> State::condition(unsigned opcode) const {
  constexpr uint32_t sign_and_overflow = ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;
  constexpr std::array<uint32_t, 8> tested{
      ZYDIS_CPUFLAG_OF, ZYDIS_CPUFLAG_CF, ZYDIS_CPUFLAG_ZF,  ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_ZF,
      ZYDIS_CPUFLAG_SF, ZYDIS_CPUFLAG_PF, sign_and_overflow, sign_and_overflow | ZYDIS_CPUFLAG_ZF};
  const unsigned test = (opcode >> 1U) & 7U;
  if ((tested[test] & ~known_flags_) != 0) return std::nullopt;
  const uint32_t set = flags_ & tested[test];
  const bool holds = test < 6 ? set != 0 : std::popcount(set & sign_and_overflow) == 1 || (set & ZYDIS_CPUFLAG_ZF) != 0;
  return holds != ((opcode & 1U) != 0);
}

void State::forget_outputs(const Instruction& instruction) {
  const ZydisDecodedInstruction& info = instruction.info;
  // A repeated string instruction writes far more than its operand says.
  if (info.meta.category == ZYDIS_CATEGORY_STRINGOP) lost = true;
  // Memory first: the registers that address it may be outputs too.
  for (const auto type : {ZYDIS_OPERAND_TYPE_MEMORY, ZYDIS_OPERAND_TYPE_REGISTER}) {
    for (size_t i = 0; i < info.operand_count; ++i) {
      const Operand& operand = instruction.operands[i];
      if (operand.type == type && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
        write(operand, std::nullopt);
    }
  }
  if (uses_extended_state(instruction) || info.meta.category == ZYDIS_CATEGORY_XSAVE ||
      info.mnemonic == ZYDIS_MNEMONIC_FXRSTOR || info.mnemonic == ZYDIS_MNEMONIC_FXRSTOR64) {
    extended_is_ = Knowledge::unknown;
  }
  forget_flags(info.cpu_flags->modified | info.cpu_flags->undefined | info.cpu_flags->set_0 | info.cpu_flags->set_1);
}

}  // namespace pgo::sampler::x86
