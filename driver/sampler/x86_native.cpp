// Has the sampler's own processor work out an instruction, on copies of the thread's registers and memory.
// That covers floating point and every vector extension, with no single step of the thread and so no SIGTRAP.
#include <cpuid.h>
#include <sys/mman.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <span>

#include "driver/sampler/x86_state.hpp"

// Loads the registers, calls the code and saves them again. With `extended`, it ends by loading `initial`.
extern "C" void pgo_call_with_registers(void* registers, const void* code, void* extended, const void* initial);

// 0xE7 selects the x87, SSE, AVX and AVX-512 state.
asm(R"(
  .pushsection .text
  .globl pgo_call_with_registers
  .type pgo_call_with_registers, @function
pgo_call_with_registers:
  .irp name, rbx, rbp, r12, r13, r14, r15, rcx, rdx, rdi, rsi
  push %\name
  .endr
  test %rdx, %rdx
  jz 1f
  mov %rdx, %rcx
  mov $0xE7, %eax
  xor %edx, %edx
  xrstor64 (%rcx)
1:
  pushq 128(%rdi)
  popfq
  .set .Lslot, 0
  .irp name, rax, rcx, rdx, rbx, rbp, rbp, rsi, r8, r8, r9, r10, r11, r12, r13, r14, r15
  mov .Lslot(%rdi), %\name
  .set .Lslot, .Lslot + 8
  .endr
  mov 56(%rdi), %rdi
  call *(%rsp)
  push %rdi
  mov 16(%rsp), %rdi
  .set .Lslot, 0
  .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
  mov %\name, .Lslot(%rdi)
  .set .Lslot, .Lslot + 8
  .endr
  popq 56(%rdi)
  pushfq
  popq 128(%rdi)
  .irp name, rsi, rsi, rsi, rcx
  pop %\name
  .endr
  test %rsi, %rsi
  jz 2f
  mov $0xE7, %eax
  xor %edx, %edx
  xsave64 (%rsi)
  xrstor64 (%rcx)
2:
  .irp name, r15, r14, r13, r12, rbp, rbx
  pop %\name
  .endr
  ret
  .size pgo_call_with_registers, . - pgo_call_with_registers
  .popsection
)");

namespace pgo::sampler::x86 {
namespace {

constexpr size_t page_size = 4096;
constexpr size_t largest_operand = 64;
constexpr uint8_t return_opcode = 0xC3;
constexpr uint32_t arithmetic_flags =
    ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;

// As the assembly code reads and writes them.
struct Registers {
  std::array<uint64_t, 16> general;  // the stack pointer is left out
  uint64_t flags;
};

sigjmp_buf before_fault;
volatile std::sig_atomic_t is_running = 0;

void on_fault(int signal) {
  if (is_running != 0) siglongjmp(before_fault, 1);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// The thread may be about to divide by zero, and the sampler must outlive that.
void catch_faults() {
  struct sigaction action{};
  action.sa_handler = on_fault;
  action.sa_flags = SA_NODEFER;
  for (const int signal : {SIGFPE, SIGILL, SIGSEGV}) sigaction(signal, &action, nullptr);
}

bool has_xsave() {
  unsigned features = 0;
  unsigned other = 0;
  return __get_cpuid(1, &other, &other, &features, &other) != 0 && (features & bit_OSXSAVE) != 0;
}

// The state that a process starts with, which is what compiled code expects to get back.
ExtendedState initial_state() {
  constexpr uint32_t default_mxcsr = 0x1F80;
  ExtendedState state{};
  std::memcpy(&state.bytes[offsetof(user_fpregs_struct, mxcsr)], &default_mxcsr, sizeof default_mxcsr);
  return state;
}

// A page for the instruction, and the next for its operand, since a store close to running code is slow.
// Null where a process may not write code, or the processor has no XSAVE.
uint8_t* prepare_pages() {
  if (!has_xsave()) return nullptr;
  void* pages = mmap(nullptr, 2 * page_size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  catch_faults();
  return static_cast<uint8_t*>(pages);
}

// False if the code faults.
bool call_guarded(const uint8_t* code, Registers& registers, ExtendedState* extended) {
  static const ExtendedState initial = initial_state();
  // A handler starts with the initial state too, so a fault leaves nothing to put back.
  if (sigsetjmp(before_fault, 0) != 0) {
    is_running = 0;
    return false;
  }
  is_running = 1;
  pgo_call_with_registers(&registers, code, extended, &initial);
  is_running = 0;
  return true;
}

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
         info.address_width == 64 && operand.size > 0 && operand.size / 8U <= largest_operand && !reaches_further;
}

// The stack pointer stays the sampler's own, as do the segment and control registers.
bool can_supply(const State& state, const Operand& operand) {
  const ZydisRegister name = operand.reg.value;
  if (!is_general(name)) return is_flags(name) || is_extended(name);
  return whole_register(name) != ZYDIS_REGISTER_RSP &&
         (operand.actions == ZYDIS_OPERAND_ACTION_WRITE || state.get(name).has_value());
}

// The same instruction, with its memory operand one page after its own start.
std::vector<uint8_t> redirected(const Instruction& instruction) {
  constexpr uint8_t fs_prefix = 0x64;
  constexpr uint8_t register_field = 0x38;
  constexpr uint8_t rip_relative = 0x05;
  const ZydisDecodedInstruction& info = instruction.info;
  const size_t modrm = info.raw.modrm.offset;
  std::vector<uint8_t> code;
  for (size_t i = 0; i < modrm; ++i) {
    if (i >= info.raw.prefix_count || instruction.bytes[i] != fs_prefix) code.push_back(instruction.bytes[i]);
  }
  code.push_back((instruction.bytes[modrm] & register_field) | rip_relative);
  const size_t distance = code.size();
  code.resize(distance + sizeof(int32_t));
  const size_t constants =
      modrm + 1 + ((info.attributes & ZYDIS_ATTRIB_HAS_SIB) != 0 ? 1 : 0) + (info.raw.disp.size / 8U);
  for (size_t i = constants; i < info.length; ++i) code.push_back(instruction.bytes[i]);
  const auto to_operand = static_cast<int32_t>(page_size - code.size());
  std::memcpy(&code[distance], &to_operand, sizeof to_operand);
  return code;
}

void take_register(State& state, const Operand& operand, const ZydisAccessedFlags& flags, const Registers& result) {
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
  static uint8_t* const code = prepare_pages();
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
  if (code == nullptr || (is_vector && extended == nullptr)) return false;

  uint8_t* const stand_in = code + page_size;
  uint64_t address = 0;
  if (in_memory != nullptr) {
    const Value place = state.address_of(*in_memory);
    // Also for a store, since a mask may leave some bytes as they were.
    if (!place || !state.memory().read(*place, stand_in, in_memory->size / 8U)) return false;
    address = *place;
    *std::ranges::copy(redirected(instruction), code).out = return_opcode;
  } else {
    *std::copy_n(instruction.bytes.begin(), info.length, code) = return_opcode;
  }
  Registers registers{state.general(), state.flags() & arithmetic_flags};
  if (!call_guarded(code, registers, extended)) return false;

  for (const Operand& operand : operands) {
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
      state.memory().write(address, stand_in, operand.size / 8U);
    else
      take_register(state, operand, *info.cpu_flags, registers);
  }
  return true;
}

}  // namespace pgo::sampler::x86
