// Linked into everything that GCC instruments. GCC's runtime writes its counters only at exit; this writes them also
// when a signal stops the process, or when it leaves through _exit.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))

void __gcov_dump(void);

static pid_t owner;

static void die_with_counts(int number) {
  __gcov_dump();
  raise(number);
}

// A handler that the program installs later takes this one's place.
__attribute__((constructor)) static void rescue_counts(void) {
  static const int stopping[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM};
  owner = getpid();
  for (size_t i = 0; i < sizeof stopping / sizeof *stopping; ++i) {
    struct sigaction action;
    if (sigaction(stopping[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = die_with_counts;
    action.sa_flags = SA_RESETHAND;
    sigaction(stopping[i], &action, NULL);
  }
}

static void own_the_counters(void) { owner = getpid(); }

// The child of a vfork runs no such handler. It shares its parent's counters, and must leave them alone.
__attribute__((constructor)) static void follow_forks(void) { pthread_atfork(NULL, NULL, own_the_counters); }

HIDDEN void __wrap__exit(int status) {
  if (owner == getpid()) __gcov_dump();
  syscall(SYS_exit_group, status);
}

HIDDEN void __wrap__Exit(int status) { __wrap__exit(status); }
