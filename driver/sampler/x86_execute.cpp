// The integer instructions that compiled code mostly consists of. Each group returns false for what it does not know,
// or when an input is unknown. The processor is asked next, and failing that the outputs become unknown.
#include <bit>

#include "driver/sampler/x86_state.hpp"

namespace pgo::sampler::x86 {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

class Execution {
 public:
  Execution(State& state, const Instruction& instruction)
      : state_(state),
        info_(instruction.info),
        first_(instruction.operands[0]),
        second_(instruction.operands[1]),
        third_(instruction.operands[2]),
        bits_(first_.size) {}

  bool run() {
    if (info_.meta.category == ZYDIS_CATEGORY_NOP || info_.meta.category == ZYDIS_CATEGORY_WIDENOP) return true;
    if (info_.meta.category == ZYDIS_CATEGORY_CMOV || info_.meta.category == ZYDIS_CATEGORY_SETCC) return conditional();
    switch (info_.mnemonic) {
      case ZYDIS_MNEMONIC_MOV:
      case ZYDIS_MNEMONIC_MOVZX:
        return assign(state_.read(second_));
      case ZYDIS_MNEMONIC_MOVSX:
      case ZYDIS_MNEMONIC_MOVSXD:
      case ZYDIS_MNEMONIC_CWDE:
      case ZYDIS_MNEMONIC_CDQE:
        return assign_signed(0);
      case ZYDIS_MNEMONIC_CDQ:
      case ZYDIS_MNEMONIC_CQO:
        return assign_signed(63);
      case ZYDIS_MNEMONIC_LEA:
        return second_.mem.segment != ZYDIS_REGISTER_FS && info_.address_width == 64 &&
               assign(state_.address_of(second_));
      case ZYDIS_MNEMONIC_PUSH:
        state_.push(state_.read(first_));
        return true;
      case ZYDIS_MNEMONIC_POP:
        return assign(state_.pop());
      case ZYDIS_MNEMONIC_LEAVE:
        state_.set(ZYDIS_REGISTER_RSP, state_.get(ZYDIS_REGISTER_RBP));
        state_.set(ZYDIS_REGISTER_RBP, state_.pop());
        return true;
      case ZYDIS_MNEMONIC_ADD:
        return add(false, state_.read(first_), state_.read(second_), false);
      case ZYDIS_MNEMONIC_ADC:
        return add(false, state_.read(first_), state_.read(second_), state_.flag(ZYDIS_CPUFLAG_CF));
      case ZYDIS_MNEMONIC_SUB:
      case ZYDIS_MNEMONIC_CMP:
        return add(true, state_.read(first_), state_.read(second_), false);
      case ZYDIS_MNEMONIC_SBB:
        return add(true, state_.read(first_), state_.read(second_), state_.flag(ZYDIS_CPUFLAG_CF));
      case ZYDIS_MNEMONIC_NEG:
        return add(true, 0, state_.read(first_), false);
      case ZYDIS_MNEMONIC_INC:
        return add(false, state_.read(first_), 1, false);
      case ZYDIS_MNEMONIC_DEC:
        return add(true, state_.read(first_), 1, false);
      case ZYDIS_MNEMONIC_AND:
      case ZYDIS_MNEMONIC_TEST:
        return logic(std::bit_and{});
      case ZYDIS_MNEMONIC_OR:
        return logic(std::bit_or{});
      case ZYDIS_MNEMONIC_XOR:
        return logic(std::bit_xor{});
      case ZYDIS_MNEMONIC_NOT:
        return unary([](uint64_t a) { return ~a; });
      case ZYDIS_MNEMONIC_BSWAP:
        return unary([&](uint64_t a) { return __builtin_bswap64(a) >> (64 - bits_); });
      case ZYDIS_MNEMONIC_SHL:
      case ZYDIS_MNEMONIC_SHR:
      case ZYDIS_MNEMONIC_SAR:
      case ZYDIS_MNEMONIC_ROL:
      case ZYDIS_MNEMONIC_ROR:
        return shift();
      case ZYDIS_MNEMONIC_BT:
      case ZYDIS_MNEMONIC_BTS:
      case ZYDIS_MNEMONIC_BTR:
        return test_bit();
      case ZYDIS_MNEMONIC_BSF:
      case ZYDIS_MNEMONIC_TZCNT:
      case ZYDIS_MNEMONIC_BSR:
        return find_bit();
      case ZYDIS_MNEMONIC_IMUL:
      case ZYDIS_MNEMONIC_MUL:
        return multiply();
      case ZYDIS_MNEMONIC_DIV:
      case ZYDIS_MNEMONIC_IDIV:
        return divide();
      default:
        return false;
    }
  }

 private:
  bool is(ZydisMnemonic mnemonic) const { return info_.mnemonic == mnemonic; }

  bool has_one_register_twice() const {
    return first_.type == ZYDIS_OPERAND_TYPE_REGISTER && second_.type == first_.type &&
           first_.reg.value == second_.reg.value;
  }

  // BT, CMP and TEST only read their first operand.
  bool assign(Value value) {
    if ((first_.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) state_.write(first_, value);
    return true;
  }

  bool assign_signed(unsigned shift) {
    const Value value = state_.read(second_);
    return value && assign(signed_of(*value, second_.size) >> shift);
  }

  template <typename Operation>
  bool unary(Operation operation) {
    const Value value = state_.read(first_);
    return value && assign(operation(*value));
  }

  bool conditional() {
    const auto holds = state_.condition(info_.opcode);
    if (!holds) return false;
    return assign(info_.meta.category == ZYDIS_CATEGORY_SETCC ? Value(*holds) : state_.read(*holds ? second_ : first_));
  }

  bool add(bool subtract, Value left, Value right, std::optional<bool> carry) {
    if (!left || !right || !carry) return false;
    const auto combine = [&](Wide a, Wide b) { return subtract ? a - b - Wide{*carry} : a + b + Wide{*carry}; };
    const Wide as_unsigned = combine(*left & mask_of(bits_), *right & mask_of(bits_));
    const uint64_t result = static_cast<uint64_t>(as_unsigned) & mask_of(bits_);
    state_.set_result_flags(result, bits_);
    if (!is(ZYDIS_MNEMONIC_INC) && !is(ZYDIS_MNEMONIC_DEC)) state_.set_flag(ZYDIS_CPUFLAG_CF, as_unsigned != result);
    state_.set_flag(ZYDIS_CPUFLAG_OF,
                    combine(signed_of(*left, bits_), signed_of(*right, bits_)) != signed_of(result, bits_));
    return assign(result);
  }

  template <typename Operation>
  bool logic(Operation operation) {
    const bool clears = is(ZYDIS_MNEMONIC_XOR) && has_one_register_twice();
    const Value a = clears ? 0 : state_.read(first_);
    const Value b = clears ? 0 : state_.read(second_);
    if (!a || !b) return false;
    state_.set_result_flags(operation(*a, *b), bits_);
    state_.set_flag(ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_OF, false);
    return assign(operation(*a, *b));
  }

  bool shift() {
    const Value value = state_.read(first_);
    const Value amount = state_.read(second_);
    if (!value || !amount) return false;
    const uint64_t count = *amount & (bits_ == 64 ? 63U : 31U);
    if (count == 0) return assign(value);
    if (count >= bits_) return false;
    state_.forget_flags(ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_OF);
    if (is(ZYDIS_MNEMONIC_ROL)) return assign((*value << count) | (*value >> (bits_ - count)));
    if (is(ZYDIS_MNEMONIC_ROR)) return assign((*value >> count) | (*value << (bits_ - count)));
    uint64_t result = is(ZYDIS_MNEMONIC_SHL) ? *value << count : *value >> count;
    if (is(ZYDIS_MNEMONIC_SAR)) result = static_cast<uint64_t>(signed_of(*value, bits_) >> count);
    state_.set_flag(ZYDIS_CPUFLAG_CF, ((*value >> (is(ZYDIS_MNEMONIC_SHL) ? bits_ - count : count - 1)) & 1U) != 0);
    state_.set_result_flags(result, bits_);
    return assign(result);
  }

  bool test_bit() {
    const Value value = state_.read(first_);
    const Value bit = state_.read(second_);
    // In memory, a register's bit number can reach past the operand.
    if (!value || !bit || (first_.type == ZYDIS_OPERAND_TYPE_MEMORY && *bit >= bits_)) return false;
    state_.forget_flags(ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_PF);
    state_.set_flag(ZYDIS_CPUFLAG_CF, ((*value >> (*bit % bits_)) & 1U) != 0);
    const uint64_t mask = uint64_t{1} << (*bit % bits_);
    return assign(is(ZYDIS_MNEMONIC_BTS) ? *value | mask : *value & ~mask);
  }

  bool find_bit() {
    const uint64_t value = state_.read(second_).value_or(0);
    if (value == 0) return false;
    state_.forget_flags(UINT32_MAX);
    if (!is(ZYDIS_MNEMONIC_TZCNT)) state_.set_flag(ZYDIS_CPUFLAG_ZF, false);
    return assign(is(ZYDIS_MNEMONIC_BSR) ? 63 - std::countl_zero(value) : std::countr_zero(value));
  }

  ZydisRegister low_half() const { return bits_ == 64 ? ZYDIS_REGISTER_RAX : ZYDIS_REGISTER_EAX; }
  ZydisRegister high_half() const { return bits_ == 64 ? ZYDIS_REGISTER_RDX : ZYDIS_REGISTER_EDX; }

  bool multiply() {
    const bool widens = info_.operand_count_visible == 1;
    const Value a = widens ? state_.get(low_half()) : state_.read(second_);
    const Value b = state_.read(info_.operand_count_visible == 3 ? third_ : first_);
    if (!a || !b || bits_ < 32) return false;
    const bool is_signed = is(ZYDIS_MNEMONIC_IMUL);
    const UnsignedWide product = is_signed
                                     ? static_cast<UnsignedWide>(Wide{signed_of(*a, bits_)} * signed_of(*b, bits_))
                                     : UnsignedWide{*a} * *b;
    const uint64_t low = static_cast<uint64_t>(product) & mask_of(bits_);
    state_.forget_flags(UINT32_MAX);
    state_.set_flag(ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_OF,
                    is_signed ? static_cast<Wide>(product) != signed_of(low, bits_) : product != low);
    if (!widens) return assign(low);
    state_.set(low_half(), low);
    state_.set(high_half(), static_cast<uint64_t>(product >> bits_));
    return true;
  }

  // Only where the dividend fits one register, and nothing is negative.
  bool divide() {
    const Value dividend = state_.get(low_half());
    const uint64_t divisor = state_.read(first_).value_or(0);
    if (!dividend || divisor == 0 || bits_ < 32 || state_.get(high_half()) != 0) return false;
    if (is(ZYDIS_MNEMONIC_IDIV) && signed_of(*dividend | divisor, bits_) < 0) return false;
    state_.forget_flags(UINT32_MAX);
    state_.set(low_half(), *dividend / divisor);
    state_.set(high_half(), *dividend % divisor);
    return true;
  }

  State& state_;
  const ZydisDecodedInstruction& info_;
  const Operand& first_;
  const Operand& second_;
  const Operand& third_;
  unsigned bits_;
};

}  // namespace

void execute(State& state, const Instruction& instruction) {
  if (!Execution(state, instruction).run() && !execute_natively(state, instruction)) state.forget_outputs(instruction);
}

}  // namespace pgo::sampler::x86
