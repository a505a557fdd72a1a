#include "driver/sampler/x86_trampoline.hpp"

#include <cpuid.h>
#include <sys/mman.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstring>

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
constexpr uint8_t return_opcode = 0xC3;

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

}  // namespace

// The operand has a page of its own, since a store close to running code is slow.
Trampoline::Trampoline() {
  if (!has_xsave()) return;
  void* pages = mmap(nullptr, 2 * page_size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return;
  code_ = static_cast<uint8_t*>(pages);
  catch_faults();
}

uint8_t* Trampoline::operand() const { return code_ + page_size; }

bool Trampoline::run(std::span<const uint8_t> instruction, std::optional<size_t> distance, Registers& registers,
                     ExtendedState* extended) {
  static const ExtendedState initial = initial_state();
  *std::ranges::copy(instruction, code_).out = return_opcode;
  if (distance) {
    const auto to_operand = static_cast<int32_t>(page_size - instruction.size());
    std::memcpy(code_ + *distance, &to_operand, sizeof to_operand);
  }
  // A handler starts with the initial state too, so a fault leaves nothing to put back.
  if (sigsetjmp(before_fault, 0) != 0) {
    is_running = 0;
    return false;
  }
  is_running = 1;
  pgo_call_with_registers(&registers, code_, extended, &initial);
  is_running = 0;
  return true;
}

}  // namespace pgo::sampler::x86
