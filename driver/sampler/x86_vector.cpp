// The SSE and AVX instructions of scalar floating-point code, and of the C library's copies and fills.
#include <bit>
#include <cmath>

#include "driver/sampler/x86_state.hpp"

// An instruction's SSE and AVX forms.
#define EITHER(name) ZYDIS_MNEMONIC_##name : case ZYDIS_MNEMONIC_V##name

namespace pgo::sampler::x86 {
namespace {

bool is_register_in(const Operand& operand, ZydisRegister first, ZydisRegister last) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value >= first && operand.reg.value <= last;
}

std::optional<double> as_double(Value value) {
  if (!value) return std::nullopt;
  return std::bit_cast<double>(*value);
}

class VectorExecution {
 public:
  VectorExecution(State& state, const Instruction& instruction)
      : state_(state),
        info_(instruction.info),
        is_avx_(info_.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX),
        first_(instruction.operands[0]),
        second_(instruction.operands[1]),
        left_(is_avx_ ? second_ : first_),
        right_(instruction.operands[is_avx_ ? 2 : 1]),
        option_(instruction.operands[is_avx_ ? 3 : 2]),
        is_wide_(is_register_in(first_, ZYDIS_REGISTER_YMM0, ZYDIS_REGISTER_YMM15)) {}

  bool run() {
    if (is_register_in(first_, ZYDIS_REGISTER_MM0, ZYDIS_REGISTER_MM7)) return false;
    switch (info_.mnemonic) {
      case EITHER(MOVAPS):
      case EITHER(MOVAPD):
      case EITHER(MOVUPS):
      case EITHER(MOVUPD):
      case EITHER(MOVDQA):
      case EITHER(MOVDQU):
        return assign(state_.read_vector(second_));
      case EITHER(MOVSD):
        if (first_.type == ZYDIS_OPERAND_TYPE_REGISTER && second_.type == first_.type)
          return assign_low(scalar(right_));
        [[fallthrough]];
      case EITHER(MOVD):
      case EITHER(MOVQ):
        if (is_register_in(first_, ZYDIS_REGISTER_XMM0, ZYDIS_REGISTER_XMM15)) return assign({state_.read(second_), 0});
        state_.write(first_, state_.read(second_));
        return true;
      case EITHER(MOVLPS):
      case EITHER(MOVLPD):
        return first_.type == ZYDIS_OPERAND_TYPE_MEMORY ? assign({scalar(second_)}) : assign_low(scalar(right_));
      case EITHER(MOVHPS):
      case EITHER(MOVHPD):
        if (first_.type == ZYDIS_OPERAND_TYPE_MEMORY) return assign({state_.read_vector(second_)[1]});
        [[fallthrough]];
      case EITHER(MOVLHPS):
      case EITHER(UNPCKLPD):
      case EITHER(PUNPCKLQDQ):
        return !is_wide_ && assign({scalar(left_), scalar(right_)});
      case ZYDIS_MNEMONIC_VPBROADCASTB: {
        const Value byte = state_.read(second_);
        const Value filled = byte ? Value((*byte & 0xFFU) * (UINT64_MAX / 0xFFU)) : byte;
        return assign({filled, filled, filled, filled});
      }
      case EITHER(PXOR):
      case EITHER(XORPS):
      case EITHER(XORPD):
        if (right_.type == ZYDIS_OPERAND_TYPE_REGISTER && left_.reg.value == right_.reg.value)
          return assign({0, 0, 0, 0});
        return logic(std::bit_xor{});
      case EITHER(PAND):
      case EITHER(ANDPS):
      case EITHER(ANDPD):
        return logic(std::bit_and{});
      case EITHER(PANDN):
      case EITHER(ANDNPS):
      case EITHER(ANDNPD):
        return logic([](uint64_t a, uint64_t b) { return ~a & b; });
      case EITHER(POR):
      case EITHER(ORPS):
      case EITHER(ORPD):
        return logic(std::bit_or{});
      default:
        return run_on_doubles();
    }
  }

 private:
  bool run_on_doubles() {
    switch (info_.mnemonic) {
      case EITHER(ADDSD):
        return arithmetic(std::plus{});
      case EITHER(SUBSD):
        return arithmetic(std::minus{});
      case EITHER(MULSD):
        return arithmetic(std::multiplies{});
      case EITHER(DIVSD):
        return arithmetic(std::divides{});
      case EITHER(UCOMISD):
      case EITHER(COMISD):
        return compare_into_flags();
      case EITHER(CMPSD):
        return compare_into_mask();
      case EITHER(ROUNDSD):
        return round();
      case EITHER(CVTSI2SD): {
        const Value value = state_.read(right_);
        return value && assign_double(static_cast<double>(signed_of(*value, right_.size)));
      }
      case EITHER(CVTTSD2SI): {
        const auto value = as_double(scalar(second_));
        if (!value || !(std::abs(*value) < std::ldexp(1, first_.size - 1))) return false;
        state_.write(first_, static_cast<int64_t>(*value));
        return true;
      }
      default:
        return false;
    }
  }

  Value scalar(const Operand& operand) { return state_.read_vector(operand)[0]; }

  // On a register of 128 bits, AVX clears the rest, and SSE leaves it.
  bool assign(Vector value) {
    if (first_.type == ZYDIS_OPERAND_TYPE_REGISTER && !is_wide_) {
      for (const size_t part : {2, 3}) value[part] = is_avx_ ? Value(0) : state_.vector(first_.reg.value)[part];
    }
    state_.write_vector(first_, value);
    return true;
  }
  bool assign_low(Value value) { return assign({value, state_.read_vector(left_)[1]}); }
  bool assign_double(double value) { return assign_low(std::bit_cast<uint64_t>(value)); }

  template <typename Operation>
  bool logic(Operation operation) {
    const Vector left = state_.read_vector(left_);
    const Vector right = state_.read_vector(right_);
    Vector result;
    for (size_t part = 0; part < result.size(); ++part) {
      const Value a = left[part];
      const Value b = right[part];
      if (a && b) result[part] = operation(*a, *b);
    }
    return assign(result);
  }

  template <typename Operation>
  bool arithmetic(Operation operation) {
    const auto a = as_double(scalar(left_));
    const auto b = as_double(scalar(right_));
    // Which of two NaNs comes through is up to the compiler of this file.
    return a && b && !std::isnan(*a) && assign_double(operation(*a, *b));
  }

  bool round() {
    const auto value = as_double(scalar(right_));
    if (!value || std::isnan(*value)) return false;
    const std::array results{std::nearbyint(*value), std::floor(*value), std::ceil(*value), std::trunc(*value)};
    // From 4 on, the thread's own mode decides.
    const uint64_t mode = option_.imm.value.u & 7U;
    return mode < results.size() && assign_double(results[mode]);
  }

  bool compare_into_mask() {
    const auto a = as_double(scalar(left_));
    const auto b = as_double(scalar(right_));
    const uint64_t test = option_.imm.value.u;
    if (!a || !b || test > 7) return false;
    const std::array holds{*a == *b, *a < *b, *a <= *b, std::isunordered(*a, *b)};
    return assign_low(holds[test % 4] != (test >= 4) ? UINT64_MAX : 0);
  }

  bool compare_into_flags() {
    const auto a = as_double(scalar(first_));
    const auto b = as_double(scalar(second_));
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
  bool is_avx_;
  const Operand& first_;
  const Operand& second_;
  // The inputs of an instruction that has two, and its constant. In SSE the left one is also the output.
  const Operand& left_;
  const Operand& right_;
  const Operand& option_;
  bool is_wide_;
};

}  // namespace

bool execute_vector(State& state, const Instruction& instruction) {
  const ZydisDecodedInstruction& info = instruction.info;
  if (info.mnemonic == ZYDIS_MNEMONIC_VZEROUPPER) {
    for (int number = 0; number < 16; ++number) {
      Vector& vector = state.vector(static_cast<ZydisRegister>(ZYDIS_REGISTER_XMM0 + number));
      vector[2] = vector[3] = 0;
    }
    return true;
  }
  // MOVSD and CMPSD are also the names of string instructions.
  return (info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY || info.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX) &&
         info.meta.category != ZYDIS_CATEGORY_STRINGOP && VectorExecution(state, instruction).run();
}

}  // namespace pgo::sampler::x86
