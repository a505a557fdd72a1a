// Linked into everything that GCC instruments. GCC's runtime writes its counters only at exit; this writes them also
// when a signal stops the process, when it leaves through _exit, and when it has given up the right to open files.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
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

// quick_exit calls these last, as they are registered first.
__attribute__((constructor(101))) static void follow_quick_exit(void) { at_quick_exit(__gcov_dump); }

// The child of a vfork runs no such handler. It shares its parent's counters, and must leave them alone.
__attribute__((constructor)) static void follow_forks(void) { pthread_atfork(NULL, NULL, own_the_counters); }

HIDDEN void __wrap__exit(int status) {
  if (owner == getpid()) __gcov_dump();
  syscall(SYS_exit_group, status);
}

HIDDEN void __wrap__Exit(int status) { __wrap__exit(status); }

// A process in a sandbox, or one that has changed its user, cannot open its .gcda files. It appends them instead to one
// file that was opened at the start, each after a line with its size and its path. The driver takes that apart.
static char spool_name[PATH_MAX];
static int spool = -1;
static struct stat spool_identity;
// The runtime writes one file at a time.
static int spooled = -1;
static char spooled_name[PATH_MAX];

int __real_open(const char* name, int flags, ...);
int __real_fclose(FILE* stream);

__attribute__((constructor(101))) static void open_spool(void) {
  // Far from the numbers that the program expects to get.
  enum { high_descriptor = 512 };
  const char* name = getenv("PGO_DRIVER_SPOOL");
  const int file = name == NULL ? -1 : __real_open(name, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return;
  snprintf(spool_name, sizeof spool_name, "%s", name);
  fstat(file, &spool_identity);
  spool = fcntl(file, F_DUPFD_CLOEXEC, high_descriptor);
  close(file);
}

static int needs_spool(const char* name) {
  struct stat now;
  // It is compared without its dot, since the driver knows instrumented code by the whole ending.
  const char* ending = strrchr(name, '.');
  // The program may have closed the descriptor, and used its number again.
  if (spool < 0 || ending == NULL || strcmp(ending + 1, "gcda") != 0 || fstat(spool, &now) != 0 ||
      now.st_ino != spool_identity.st_ino || now.st_dev != spool_identity.st_dev)
    return 0;
  if (errno == EACCES || errno == EPERM) return 1;
  // Under a daemon's umask, the runtime would make directories that nobody can enter.
  const mode_t mask = umask(0077);
  umask(mask);
  if ((mask & S_IRWXU) != 0) return 1;
  // A missing directory is no obstacle to a process that can still write.
  const int file = __real_open(spool_name, O_WRONLY | O_CLOEXEC);
  if (file >= 0) close(file);
  return file < 0;
}

// These two are weak, since a project's tests may wrap the same functions.
HIDDEN __attribute__((weak)) int __wrap_open(const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = __real_open(name, flags, (flags & (O_CREAT | O_TMPFILE)) != 0 ? va_arg(rest, int) : 0);
  va_end(rest);
  const int problem = errno;
  if (file >= 0 || problem == EFAULT || !needs_spool(name)) {
    errno = problem;
    return file;
  }
  snprintf(spooled_name, sizeof spooled_name, "%s", name);
  return spooled = memfd_create("gcda", MFD_CLOEXEC);
}

HIDDEN __attribute__((weak)) int __wrap_fclose(FILE* stream) {
  if (spooled < 0 || fileno(stream) != spooled) return __real_fclose(stream);
  fflush(stream);
  const size_t size = (size_t)lseek(spooled, 0, SEEK_END);
  void* bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, spooled, 0);
  spooled = -1;
  if (bytes != MAP_FAILED) {
    char line[PATH_MAX + 32];
    // One write, so that other processes' cannot come between.
    const struct iovec parts[] = {{line, (size_t)snprintf(line, sizeof line, "%zu %s\n", size, spooled_name)},
                                  {bytes, size}};
    writev(spool, parts, 2);
    munmap(bytes, size);
  }
  return __real_fclose(stream);
}
