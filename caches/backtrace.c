// Preloaded into a workload that has crashed, so that it tells where. driver/diagnosis/backtrace.cpp reads the lines.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void report(int number) {
  void* frames[24];
  char program[4096] = "";
  const int count = backtrace(frames, 24);
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) program[0] = '\0';
  // The first two are this handler and the kernel's return from it.
  for (int i = 2; i < count; ++i) {
    Dl_info place;
    struct link_map* file = NULL;
    if (dladdr1(frames[i], &place, (void**)&file, RTLD_DL_LINKMAP) == 0) continue;
    // A return address may already lie in the next function.
    dprintf(STDERR_FILENO, "\npgo-driver frame %lx %s\n", (unsigned long)frames[i] - file->l_addr - (i > 2),
            file->l_name[0] != '\0' ? file->l_name : program);
  }
  raise(number);
}

__attribute__((constructor)) static void watch(void) {
  // The program's own stack may be what has run out.
  static char room[1 << 16];
  const stack_t stack = {.ss_sp = room, .ss_size = sizeof room};
  const struct sigaction action = {.sa_handler = report, .sa_flags = SA_RESETHAND | SA_ONSTACK};
  const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  void* frame = NULL;
  // Its first call loads a library, which a handler must not do.
  backtrace(&frame, 1);
  sigaltstack(&stack, NULL);
  for (unsigned i = 0; i < sizeof crashes / sizeof *crashes; ++i) sigaction(crashes[i], &action, NULL);
}
