// traced MANNER: does something that a sampler could disturb, and prints what came of it.
#define _GNU_SOURCE
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile unsigned sink;

__attribute__((noinline)) void rare(void) { sink = 1; }
__attribute__((noinline)) void common(void) { sink = 2; }

// Calls `rare` three times in ten.
__attribute__((noinline)) static unsigned odds(unsigned times) {
  unsigned state = 1;
  while (times-- > 0) {
    state = state * 1664525 + 1013904223;
    if ((state >> 8) % 10 < 3)
      rare();
    else
      common();
  }
  return state;
}

__attribute__((noinline)) unsigned long_work(unsigned times) {
  while (times-- > 0) sink = sink * 3 + 1;
  return 1;
}

__attribute__((noinline)) unsigned short_work(unsigned times) {
  while (times-- > 0) sink = sink * 3 + 2;
  return 2;
}

static void* in_thread(void* result) {
  *(unsigned*)result = odds(10000000);
  return NULL;
}

static void threads(void) {
  pthread_t ids[4];
  unsigned results[4];
  for (int i = 0; i < 4; ++i) pthread_create(&ids[i], NULL, in_thread, &results[i]);
  for (int i = 0; i < 4; ++i) {
    pthread_join(ids[i], NULL);
    printf("%u\n", results[i]);
  }
}

static void forks(char* self) {
  for (int i = 0; i < 6; ++i) {
    if (fork() == 0) {
      if (i % 2 == 0) execl(self, self, "odds", NULL);
      _exit((int)(odds(5000000 + i) % 100));
    }
    int status = 0;
    waitpid(-1, &status, WUNTRACED);
    printf("%x\n", status);
    fflush(stdout);
  }
}

static volatile sig_atomic_t handled;

static void handler(int signal) {
  odds(2000);
  handled += signal != SIGALRM;
}

static void signals(void) {
  for (int i = 0; i < 3; ++i) signal((int[]){SIGUSR1, SIGTRAP, SIGALRM}[i], handler);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  for (int i = 0; i < 4000; ++i) {
    raise(i % 2 == 0 ? SIGUSR1 : SIGTRAP);
    odds(3000);
  }
  printf("%d\n", handled);
}

// A stop makes epoll_wait fail with EINTR, and a large write to a pipe return early.
static void blocking(void) {
  enum { rounds = 300, size = 1 << 20 };
  static char block[size];
  int ends[2];
  if (pipe(ends) != 0) exit(1);
  if (fork() == 0) {
    for (int i = 0; i < rounds; ++i) {
      odds(150000);
      if (write(ends[1], block, size) != size) _exit(1);
    }
    _exit(0);
  }
  close(ends[1]);
  const int poller = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event);
  long total = 0, failures = 0;
  for (ssize_t got = 1; got != 0; total += got) {
    failures += epoll_wait(poller, &event, 1, -1) != 1;
    got = read(ends[0], block, 30000);
    odds(300);
  }
  int status = 0;
  wait(&status);
  printf("%ld %ld %d\n", total, failures, status);
}

static int by_value(const void* a, const void* b) { return (*(double*)a > *(double*)b) - (*(double*)a < *(double*)b); }

// Floating point, vector instructions and the C library.
static void mixed(void) {
  static double values[2000];
  char text[40];
  size_t length = 0;
  for (int round = 0; round < 150; ++round) {
    for (int i = 0; i < 2000; ++i) values[i] = sin(i * round);
    qsort(values, 2000, sizeof *values, by_value);
    for (int i = 0; i < 2000; i += 4)
      length += (size_t)snprintf(text, sizeof text, "%g", values[i]) + strspn(text, "-0.");
  }
  printf("%zu\n", length);
}

// Each branch depends on vector instructions that the sampler works out.
static void doubles(void) {
  static double from[12], to[12];
  for (int i = 0; i < 3000000; ++i) {
    const double x = (i % 1001 - 500) / 7.0;
    from[i % 12] = (x < 9 ? x * 3 : 0.5) - floor(x) + ceil(fabs(x)) + copysign(trunc(x), from[0]);
    memcpy(to, from, 8 * (size_t)(1 + i % 12));
    if (to[i % 5] > x) rare();
    memset(to, i, 8 * (size_t)(1 + i % 11));
    if (to[i % 7] > 0 || (long)from[i % 12] % 3 == 0) common();
  }
  printf("%g\n", from[0]);
}

// Single and extended precision, signed division, bit counts and thread-local operands.
static void others(void) {
  static _Thread_local float table[16];
  static _Atomic long shared;
  long double wide = 1;
  for (int i = 1; i < 3000000; ++i) {
    table[i % 16] = sqrtf((float)i) - table[(i + 5) % 16] / 2;
    wide = wide * 0.75L + i % 7;
    if (table[i % 11] > table[i % 13] || wide > 12) rare();
    if ((500 - i) / (i % 9 + 2) % 3 == -1 || __builtin_popcount((unsigned)i) > 10) common();
    if (shared++ % 5 == __builtin_clz((unsigned)i) % 5) rare();
  }
  printf("%g\n", table[0]);
}

static sigjmp_buf before_division;
static void escape(int signal) { siglongjmp(before_division, signal); }

// A forecast meets the division by zero before the program does.
static void faults(void) {
  static volatile int zero, caught;
  signal(SIGFPE, escape);
  while (caught < 30000) {
    if (sigsetjmp(before_division, 1) == 0) sink = (unsigned)((int)odds(300) / zero);
    ++caught;
  }
  printf("%d\n", caught);
}

int main(int argc, char** argv) {
  const char* manner = argc > 1 ? argv[1] : "";
  if (strcmp(manner, "odds") == 0) printf("%u\n", odds(argc > 2 ? (unsigned)atoi(argv[2]) : 5000000));
  if (strcmp(manner, "threads") == 0) threads();
  if (strcmp(manner, "forks") == 0) forks(argv[0]);
  if (strcmp(manner, "signals") == 0) signals();
  if (strcmp(manner, "blocking") == 0) blocking();
  if (strcmp(manner, "mixed") == 0) mixed();
  if (strcmp(manner, "doubles") == 0) doubles();
  if (strcmp(manner, "others") == 0) others();
  if (strcmp(manner, "faults") == 0) faults();
  if (strcmp(manner, "shares") == 0) {
    const int is_parent = fork() != 0;
    printf("%u\n", is_parent ? long_work(450000000) : short_work(150000000));
    if (is_parent) wait(NULL);
  }
  if (strcmp(manner, "crash") == 0) *(volatile unsigned*)(size_t)(odds(20000000) & 8) = 1;
  return strcmp(manner, "status") == 0 ? (int)(odds(20000000) % 50) + 1 : 0;
}
