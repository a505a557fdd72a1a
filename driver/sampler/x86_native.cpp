#include "driver/sampler/x86_native.hpp"

#include <algorithm>
#include <span>

#include "driver/sampler/x86_trampoline.hpp"

namespace pgo::sampler::x86 {
namespace {

constexpr uint32_t arithmetic_flags =
    ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;

ZydisRegister whole_register(ZydisRegister name) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
}

bool is_general(ZydisRegister name) { return name >= ZYDIS_REGISTER_AL && name <= ZYDIS_REGISTER_R15; }
bool is_flags(ZydisRegister name) { return ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_FLAGS; }

bool is_integer_arithmetic(const ZydisDecodedInstruction& info) {
  constexpr std::array kinds{ZYDIS_CATEGORY_BINARY,  ZYDIS_CATEGORY_LOGICAL,   ZYDIS_CATEGORY_BITBYTE,
                             ZYDIS_CATEGORY_SHIFT,   ZYDIS_CATEGORY_ROTATE,    ZYDIS_CATEGORY_DATAXFER,
                             ZYDIS_CATEGORY_CONVERT, ZYDIS_CATEGORY_SEMAPHORE, ZYDIS_CATEGORY_BMI1,
                             ZYDIS_CATEGORY_BMI2,    ZYDIS_CATEGORY_LZCNT,     ZYDIS_CATEGORY_ADOX_ADCX,
                             ZYDIS_CATEGORY_SSE};
  return std::ranges::find(kinds, info.meta.category) != kinds.end();
}

// Only an operand that the ModRM byte names can be pointed at a copy.
bool can_redirect(const ZydisDecodedInstruction& info, const Operand& operand) {
  // A bit number in a register can reach past the operand.
  const bool reaches_further =
      info.raw.imm[0].size == 0 && (info.mnemonic == ZYDIS_MNEMONIC_BT || info.mnemonic == ZYDIS_MNEMONIC_BTS ||
                                    info.mnemonic == ZYDIS_MNEMONIC_BTR || info.mnemonic == ZYDIS_MNEMONIC_BTC);
  return operand.encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM && operand.mem.type == ZYDIS_MEMOP_TYPE_MEM &&
         info.address_width == 64 && operand.size > 0 && operand.size / 8U <= Trampoline::operand_size &&
         !reaches_further;
}

// The stack pointer stays the sampler's own, as do the segment and control registers.
bool can_supply(const State& state, const Operand& operand) {
  const ZydisRegister name = operand.reg.value;
  if (!is_general(name)) return is_flags(name) || is_extended(name);
  return whole_register(name) != ZYDIS_REGISTER_RSP &&
         (operand.actions == ZYDIS_OPERAND_ACTION_WRITE || state.get(name).has_value());
}

// The same instruction, with its memory operand at a 32-bit distance from its end. Returns where that distance goes.
size_t make_relative(const Instruction& instruction, std::vector<uint8_t>& code) {
  constexpr uint8_t fs_prefix = 0x64;
  constexpr uint8_t register_field = 0x38;
  constexpr uint8_t rip_relative = 0x05;
  const ZydisDecodedInstruction& info = instruction.info;
  const size_t modrm = info.raw.modrm.offset;
  for (size_t i = 0; i < modrm; ++i) {
    if (i >= info.raw.prefix_count || instruction.bytes[i] != fs_prefix) code.push_back(instruction.bytes[i]);
  }
  code.push_back((instruction.bytes[modrm] & register_field) | rip_relative);
  const size_t distance = code.size();
  code.resize(distance + sizeof(int32_t));
  const size_t constants =
      modrm + 1 + ((info.attributes & ZYDIS_ATTRIB_HAS_SIB) != 0 ? 1 : 0) + (info.raw.disp.size / 8U);
  for (size_t i = constants; i < info.length; ++i) code.push_back(instruction.bytes[i]);
  return distance;
}

void take_register(State& state, const Operand& operand, const ZydisAccessedFlags& flags,
                   const Trampoline::Registers& result) {
  const ZydisRegister name = operand.reg.value;
  if (is_flags(name)) {
    uint32_t written = (flags.modified | flags.set_0 | flags.set_1) & arithmetic_flags;
    // A shift by zero leaves the flags as they were, known or not.
    if ((operand.actions & ZYDIS_OPERAND_ACTION_CONDWRITE) != 0) written &= state.known_flags();
    state.set_flag(written & result.flags, true);
    state.set_flag(written & ~result.flags, false);
    state.forget_flags(flags.undefined);
  } else if (is_general(name)) {
    const ZydisRegister whole = whole_register(name);
    const bool is_all_written = operand.size >= 32 && (operand.actions & ZYDIS_OPERAND_ACTION_WRITE) != 0;
    if (is_all_written || state.get(whole))
      state.set(whole, result.general[whole - ZYDIS_REGISTER_RAX]);
    else
      state.set(name, std::nullopt);
  }
}

}  // namespace

bool execute_natively(State& state, const Instruction& instruction) {
  static Trampoline trampoline;
  const ZydisDecodedInstruction& info = instruction.info;
  const std::span operands(instruction.operands.data(), info.operand_count);
  const bool is_vector = uses_extended_state(instruction);
  if ((!is_vector && !is_integer_arithmetic(info)) || (info.cpu_flags->tested & ~state.known_flags()) != 0)
    return false;
  const Operand* in_memory = nullptr;
  for (const Operand& operand : operands) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && !can_supply(state, operand)) return false;
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
    if (!can_redirect(info, operand)) return false;
    in_memory = &operand;
  }
  ExtendedState* extended = is_vector ? state.extended() : nullptr;
  if (!trampoline.works() || (is_vector && extended == nullptr)) return false;

  std::vector<uint8_t> code;
  std::optional<size_t> distance;
  uint64_t address = 0;
  if (in_memory != nullptr) {
    const Value place = state.address_of(*in_memory);
    // Also for a store, since a mask may leave some bytes as they were.
    if (!place || !state.memory().read(*place, trampoline.operand(), in_memory->size / 8U)) return false;
    address = *place;
    distance = make_relative(instruction, code);
  } else {
    code.assign(instruction.bytes.begin(), instruction.bytes.begin() + info.length);
  }
  Trampoline::Registers registers{state.general(), state.flags() & arithmetic_flags};
  if (!trampoline.run(code, distance, registers, extended)) return false;

  for (const Operand& operand : operands) {
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
      state.memory().write(address, trampoline.operand(), operand.size / 8U);
    else
      take_register(state, operand, *info.cpu_flags, registers);
  }
  return true;
}

}  // namespace pgo::sampler::x86
