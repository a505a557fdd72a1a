// The instructions that compiled code mostly consists of. Each group returns false for what it does not know, or when
// an input is unknown; the outputs then become unknown, so a gap here costs speed and never correctness.
#include <bit>
#include <cmath>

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
        return info_.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && info_.meta.category != ZYDIS_CATEGORY_STRINGOP &&
               run_sse();
    }
  }

 private:
  bool is(ZydisMnemonic mnemonic) const { return info_.mnemonic == mnemonic; }
  static bool is_xmm(const Operand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value >= ZYDIS_REGISTER_XMM0 &&
           operand.reg.value <= ZYDIS_REGISTER_XMM31;
  }
  bool has_one_register_twice() const {
    return first_.type == ZYDIS_OPERAND_TYPE_REGISTER && second_.type == first_.type &&
           first_.reg.value == second_.reg.value;
  }

  // CMP and TEST only read their first operand.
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
    return true;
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

  bool run_sse() {
    switch (info_.mnemonic) {
      case ZYDIS_MNEMONIC_MOVAPS:
      case ZYDIS_MNEMONIC_MOVAPD:
      case ZYDIS_MNEMONIC_MOVUPS:
      case ZYDIS_MNEMONIC_MOVUPD:
      case ZYDIS_MNEMONIC_MOVDQA:
      case ZYDIS_MNEMONIC_MOVDQU:
        state_.write_vector(first_, state_.read_vector(second_));
        return true;
      case ZYDIS_MNEMONIC_MOVD:
      case ZYDIS_MNEMONIC_MOVQ:
      case ZYDIS_MNEMONIC_MOVSD:
        return move_scalar();
      case ZYDIS_MNEMONIC_PXOR:
      case ZYDIS_MNEMONIC_XORPS:
      case ZYDIS_MNEMONIC_XORPD:
        return vector_logic(std::bit_xor{}, has_one_register_twice());
      case ZYDIS_MNEMONIC_ANDPS:
      case ZYDIS_MNEMONIC_ANDPD:
        return vector_logic(std::bit_and{}, false);
      case ZYDIS_MNEMONIC_ADDSD:
        return arithmetic(std::plus{});
      case ZYDIS_MNEMONIC_SUBSD:
        return arithmetic(std::minus{});
      case ZYDIS_MNEMONIC_MULSD:
        return arithmetic(std::multiplies{});
      case ZYDIS_MNEMONIC_DIVSD:
        return arithmetic(std::divides{});
      case ZYDIS_MNEMONIC_UCOMISD:
      case ZYDIS_MNEMONIC_COMISD:
        return compare_doubles();
      case ZYDIS_MNEMONIC_CVTSI2SD: {
        const Value value = state_.read(second_);
        return value && assign_double(static_cast<double>(signed_of(*value, second_.size)));
      }
      case ZYDIS_MNEMONIC_CVTTSD2SI: {
        const auto value = read_double(second_);
        return value && std::abs(*value) < std::ldexp(1, static_cast<int>(bits_) - 1) &&
               assign(static_cast<int64_t>(*value));
      }
      default:
        return false;
    }
  }

  bool move_scalar() {
    const Value value = state_.read(second_);
    if (!is_xmm(first_)) return assign(value);
    Vector& target = state_.vector(first_.reg.value);
    target = {value, is(ZYDIS_MNEMONIC_MOVSD) && is_xmm(second_) ? target[1] : 0};
    return true;
  }

  template <typename Operation>
  bool vector_logic(Operation operation, bool clears) {
    if (!is_xmm(first_)) return false;
    const Vector other = state_.read_vector(second_);
    Vector& target = state_.vector(first_.reg.value);
    for (size_t half = 0; half < 2; ++half) {
      const Value a = target[half];
      const Value b = other[half];
      target[half] = a && b ? Value(operation(*a, *b)) : std::nullopt;
    }
    if (clears) target = {0, 0};
    return true;
  }

  std::optional<double> read_double(const Operand& operand) {
    const Value value = state_.read(operand);
    if (!value) return std::nullopt;
    return std::bit_cast<double>(*value);
  }

  bool assign_double(double value) {
    state_.vector(first_.reg.value)[0] = std::bit_cast<uint64_t>(value);
    return true;
  }

  template <typename Operation>
  bool arithmetic(Operation operation) {
    const auto a = read_double(first_);
    const auto b = read_double(second_);
    // Which of two NaNs comes through is up to the compiler of this file.
    return a && b && !std::isnan(*a) && assign_double(operation(*a, *b));
  }

  bool compare_doubles() {
    const auto a = read_double(first_);
    const auto b = read_double(second_);
    if (!a || !b) return false;
    const bool unordered = std::isunordered(*a, *b);
    state_.set_flag(ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF, false);
    state_.set_flag(ZYDIS_CPUFLAG_PF, unordered);
    state_.set_flag(ZYDIS_CPUFLAG_ZF, unordered || *a == *b);
    state_.set_flag(ZYDIS_CPUFLAG_CF, unordered || *a < *b);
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
  if (!Execution(state, instruction).run()) state.forget_outputs(instruction);
}

}  // namespace pgo::sampler::x86
