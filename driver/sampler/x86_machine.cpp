#include <sys/ptrace.h>

#include <memory>

#include "driver/sampler/machine.hpp"
#include "driver/sampler/x86_state.hpp"

namespace pgo::sampler {
namespace {

using namespace x86;

constexpr size_t longest_forecast = 2000;
constexpr size_t most_per_branch = 100;
constexpr unsigned long long code_segment_64 = 0x33;
constexpr uint64_t system_call_length = 2;
constexpr uint64_t red_zone = 128;

bool is_branch(const ZydisDecodedInstruction& info) {
  const ZydisInstructionCategory kind = info.meta.category;
  return kind == ZYDIS_CATEGORY_COND_BR || kind == ZYDIS_CATEGORY_UNCOND_BR || kind == ZYDIS_CATEGORY_CALL ||
         kind == ZYDIS_CATEGORY_RET;
}

// What follows these cannot be foreseen. A step over one could block, raise a signal or show the trap flag.
bool is_barrier(const ZydisDecodedInstruction& info) {
  const ZydisInstructionCategory kind = info.meta.category;
  return kind == ZYDIS_CATEGORY_SYSCALL || kind == ZYDIS_CATEGORY_INTERRUPT || kind == ZYDIS_CATEGORY_SYSTEM ||
         (info.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) != 0 ||
         info.mnemonic == ZYDIS_MNEMONIC_PUSHFQ || info.mnemonic == ZYDIS_MNEMONIC_POPFQ ||
         info.mnemonic == ZYDIS_MNEMONIC_UD2 || info.mnemonic == ZYDIS_MNEMONIC_XBEGIN ||
         info.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
}

// Whether it is taken, and where to. Nothing if either is unknown.
std::optional<std::pair<bool, uint64_t>> follow(State& state, const Instruction& instruction) {
  const ZydisDecodedInstruction& info = instruction.info;
  const Operand& operand = instruction.operands[0];
  std::optional<bool> taken = true;
  Value target;
  if (info.meta.category == ZYDIS_CATEGORY_RET) {
    if (info.operand_count_visible == 0) target = state.pop();
  } else {
    target =
        operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? Value(state.next + operand.imm.value.u) : state.read(operand);
  }
  // LOOP and JRCXZ, from 0xE0 up, test a register.
  if (info.meta.category == ZYDIS_CATEGORY_COND_BR)
    taken = info.opcode < 0xE0 ? state.condition(info.opcode) : std::nullopt;
  if (info.meta.category == ZYDIS_CATEGORY_CALL) state.push(state.next);
  if (!taken || !target) return std::nullopt;
  return std::pair(*taken && (info.meta.category != ZYDIS_CATEGORY_COND_BR || *target != state.next), *target);
}

// Null for a barrier. Decoding is most of the work, so results are kept; they are checked against the bytes, which
// makes them right for any process and for code that changes.
const Instruction* decode(Memory& memory, uint64_t address) {
  static std::array<std::unique_ptr<Instruction>, size_t{1} << 16U> decoded;
  decltype(Instruction::bytes) bytes{};
  if (!memory.read(address, bytes.data(), bytes.size())) return nullptr;
  std::unique_ptr<Instruction>& entry = decoded[address % decoded.size()];
  if (!entry) entry = std::make_unique<Instruction>();
  ZydisDecodedInstruction& info = entry->info;
  if (info.length == 0 || entry->bytes != bytes) {
    entry->bytes = bytes;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &info, entry->operands.data())))
      info.length = 0;
  }
  return info.length == 0 || is_barrier(info) ? nullptr : entry.get();
}

}  // namespace

bool Machine::load() {
  return ptrace(PTRACE_GETREGS, thread_, nullptr, &registers_) == 0 && registers_.cs == code_segment_64;
}

uint64_t Machine::program_counter() const { return registers_.rip; }

size_t Machine::digest() const {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(&registers_), sizeof registers_});
}

std::vector<Branch> Machine::forecast(Memory& memory, size_t wanted) const {
  State state(thread_, registers_, memory);
  std::vector<Branch> branches;
  for (size_t count = 0; branches.size() < wanted && !state.lost; ++count) {
    const uint64_t address = state.next;
    const Instruction* instruction = decode(memory, address);
    if (instruction == nullptr || count > longest_forecast + (most_per_branch * branches.size())) break;
    state.next += instruction->info.length;
    if (!is_branch(instruction->info)) {
      execute(state, *instruction);
    } else if (const auto outcome = follow(state, *instruction); !outcome) {
      break;
    } else if (outcome->first) {
      branches.push_back({address, state.next = outcome->second});
    }
  }
  return branches;
}

std::optional<Machine::NextInstruction> Machine::next_instruction(Memory& memory) const {
  const Instruction* instruction = decode(memory, registers_.rip);
  if (instruction == nullptr) return std::nullopt;
  const bool branch = is_branch(instruction->info);
  return NextInstruction{registers_.rip + instruction->info.length, branch,
                         branch && instruction->info.meta.category != ZYDIS_CATEGORY_COND_BR};
}

std::optional<SystemCall> Machine::system_call() const {
  const user_regs_struct& r = registers_;
  if (static_cast<long>(r.orig_rax) < 0) return std::nullopt;
  return SystemCall{static_cast<long>(r.orig_rax), {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}, static_cast<long>(r.rax)};
}

uint64_t Machine::spare_stack(size_t size) const { return (registers_.rsp - red_zone - size) / 16 * 16; }

void Machine::set_result(long result) const {
  user_regs_struct changed = registers_;
  changed.rax = static_cast<uint64_t>(result);
  ptrace(PTRACE_SETREGS, thread_, nullptr, &changed);
}

void Machine::issue(const SystemCall& call) const {
  user_regs_struct r = registers_;
  r.rip -= system_call_length;
  r.rax = static_cast<uint64_t>(call.number);
  std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(call.arguments);
  ptrace(PTRACE_SETREGS, thread_, nullptr, &r);
}

}  // namespace pgo::sampler
