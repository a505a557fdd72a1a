// Linked into every instrumented program and library, so that no count is lost however a process ends.
//
// Clang's runtime writes its counters at exit. That fails for a process that is killed, calls _exit or exec, or has
// given up the right to open files, and a fork writes its parent's counts a second time. So at start-up this code
// writes an empty raw profile, maps it, and points the counters into the mapping. Forks share it.
//
// Clang's own continuous mode does the same, but gives up the value profiles, which indirect calls are promoted by.
// Here the runtime still writes those at exit, into a file of its own whose counters are all zero.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))

// Code that is compiled with -runtime-counter-relocation adds this to each counter's address.
HIDDEN int64_t __llvm_profile_counter_bias;
HIDDEN extern const ElfW(Ehdr) __ehdr_start;

char* __llvm_profile_begin_counters(void);
char* __llvm_profile_end_counters(void);
void __llvm_profile_initialize_file(void);
const char* __llvm_profile_get_filename(void);
int __llvm_profile_register_write_file_atexit(void);
int __llvm_profile_set_file_object(FILE* file, int merge);
int __llvm_profile_write_file(void);
void __llvm_profile_reset_counters(void);
void __llvm_profile_set_dumped(void);

// A file beside each profile. The driver reads it too: see LiveState in stages/train/live_counters.cpp.
struct State {
  uint64_t counters_offset;  // in the profile; 0 until that is whole
  uint64_t exiting;          // processes that have begun to write at exit, and have not survived that yet
  uint32_t had_threads;
  uint32_t forked;
};

static struct State* state;
static int writes_at_exit;
// The process whose value profiles are still to be written. The child of a vfork shares them, and is not it.
static pid_t owner;

// In hexadecimal. Returns 0 if this program or library has none.
static int own_build_id(char* text, size_t room) {
  const char* start = (const char*)&__ehdr_start;
  const ElfW(Phdr)* segments = (const ElfW(Phdr)*)(start + __ehdr_start.e_phoff);
  for (int i = 0; i < __ehdr_start.e_phnum; ++i) {
    if (segments[i].p_type == PT_LOAD && segments[i].p_offset == 0) start -= segments[i].p_vaddr;
  }
  for (int i = 0; i < __ehdr_start.e_phnum; ++i) {
    const char* at = start + segments[i].p_vaddr;
    for (const char* end = at + segments[i].p_filesz; segments[i].p_type == PT_NOTE && at < end;) {
      const ElfW(Nhdr)* note = (const ElfW(Nhdr)*)at;
      const unsigned char* content = (const unsigned char*)(note + 1) + ((note->n_namesz + 3) & ~3U);
      at = (const char*)content + ((note->n_descsz + 3) & ~3U);
      if (note->n_type != NT_GNU_BUILD_ID || note->n_namesz != 4) continue;
      for (size_t k = 0; k < note->n_descsz && 2 * k + 2 < room; ++k) snprintf(text + 2 * k, 3, "%02x", content[k]);
      return 1;
    }
  }
  return 0;
}

// The variable comes first, since a workload may set LLVM_PROFILE_FILE. Returns 0 outside a training.
static int find_directory(char* directory) {
  const char* named = getenv("PGO_DRIVER_COUNTERS");
  snprintf(directory, PATH_MAX, "%s", named != NULL ? named : __llvm_profile_get_filename());
  char* slash = strrchr(directory, '/');
  if (named != NULL) return 1;
  if (slash == NULL || strcmp(directory, "/dev/null") == 0) return 0;
  *slash = '\0';
  return 1;
}

// The next process may be another user's.
static int open_shared(const char* stem, const char* ending) {
  char name[PATH_MAX + 128];
  snprintf(name, sizeof name, "%s%s", stem, ending);
  const int file = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file >= 0) fchmod(file, 0666);
  return file;
}

static void* map_whole(int file, size_t size) {
  void* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return memory == MAP_FAILED ? NULL : memory;
}

// Processes that run at once take a profile each, so that they do not fight over cache lines. The mapping holds the
// lock, even if the program closes its descriptors, until the process and all its forks are gone.
static struct State* claim_slot(const char* directory, const char* build_id, char* stem, size_t room) {
  for (int slot = 0;; ++slot) {
    snprintf(stem, room, "%s/%s-%d", directory, build_id, slot);
    const int file = open_shared(stem, ".state");
    if (file < 0) return NULL;
    const int is_ours = flock(file, LOCK_EX | LOCK_NB) == 0;
    const int is_busy = !is_ours && errno == EWOULDBLOCK;
    struct State* mapped = is_ours && ftruncate(file, sizeof *mapped) == 0 ? map_whole(file, sizeof *mapped) : NULL;
    close(file);
    if (!is_busy || slot == 10000) return mapped;
  }
}

// The runtime knows its own format, so it writes the file, and a mark shows where it put the counters.
static void write_empty_profile(int file) {
  const uint64_t mark = 0x70676f2d6d61726bULL;
  FILE* stream = ftruncate(file, 0) == 0 ? fdopen(dup(file), "r+b") : NULL;
  if (stream == NULL) return;
  memcpy(__llvm_profile_begin_counters(), &mark, sizeof mark);
  __llvm_profile_set_file_object(stream, 0);
  int failed = __llvm_profile_write_file();
  __llvm_profile_set_file_object(NULL, 0);
  memset(__llvm_profile_begin_counters(), 0, sizeof mark);
  failed |= fclose(stream);

  const size_t size = (size_t)lseek(file, 0, SEEK_END);
  char* profile = failed ? NULL : map_whole(file, size);
  if (profile == NULL) return;
  char* counters = memmem(profile, size, &mark, sizeof mark);
  if (counters != NULL) {
    memset(counters, 0, (size_t)(__llvm_profile_end_counters() - __llvm_profile_begin_counters()));
    state->counters_offset = (uint64_t)(counters - profile);
  }
  munmap(profile, size);
}

// The driver may have seen this process only during start-up, and would otherwise take its counts for lost.
static void note_pid(const char* stem) {
  const int file = open_shared(stem, ".pids");
  if (file < 0) return;
  lseek(file, 0, SEEK_END);
  dprintf(file, "%d\n", (int)getpid());
  close(file);
}

// From glibc 2.32 on. It stays 0 once a thread has been started.
extern char __libc_single_threaded __attribute__((weak));

static void note_fork(void) { state->forked = 1; }

static void look_for_threads(void) {
  if (&__libc_single_threaded == NULL || !__libc_single_threaded) state->had_threads = 1;
}

// This runs just before the runtime's own handler, which would print errors among the program's.
static void before_exit(void) {
  int file = -1;
  owner = 0;
  look_for_threads();
  if (writes_at_exit) {
    __atomic_add_fetch(&state->exiting, 1, __ATOMIC_SEQ_CST);
    file = open(__llvm_profile_get_filename(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  }
  if (file >= 0)
    close(file);
  else
    __llvm_profile_set_dumped();
}

static void after_exit(void) {
  if (state != NULL && writes_at_exit) __atomic_sub_fetch(&state->exiting, 1, __ATOMIC_SEQ_CST);
}

// For the ways of ending that run no exit handler.
static void write_value_profiles(void) {
  if (owner != getpid()) return;
  before_exit();
  __llvm_profile_write_file();
  after_exit();
}

HIDDEN __attribute__((weak)) void __wrap__exit(int status) {
  write_value_profiles();
  syscall(SYS_exit_group, status);
}

HIDDEN __attribute__((weak)) void __wrap__Exit(int status) { __wrap__exit(status); }

static void die_of(int number) {
  write_value_profiles();
  raise(number);
}

// A handler that the program installs later takes this one's place.
static void write_before(int number) {
  struct sigaction action;
  if (sigaction(number, NULL, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_handler = die_of;
  action.sa_flags = SA_RESETHAND;
  sigaction(number, &action, NULL);
}

// This clears the value profiles that a fork inherits. The live counters are elsewhere.
static void start_child(void) {
  __llvm_profile_reset_counters();
  owner = getpid();
}

__attribute__((constructor(101))) static void keep_counters_live(void) {
  char* counters = __llvm_profile_begin_counters();
  const size_t size = (size_t)(__llvm_profile_end_counters() - counters);
  char build_id[65];
  char directory[PATH_MAX];
  char stem[PATH_MAX + 96];
  __llvm_profile_initialize_file();
  if (size < sizeof(uint64_t) || !own_build_id(build_id, sizeof build_id) || !find_directory(directory)) return;
  state = claim_slot(directory, build_id, stem, sizeof stem);
  const int file = state == NULL ? -1 : open_shared(stem, ".counters");
  if (file < 0) return;
  if (state->counters_offset == 0) write_empty_profile(file);
  const size_t end = state->counters_offset + size;
  const int is_whole = state->counters_offset != 0 && (size_t)lseek(file, 0, SEEK_END) >= end;
  char* profile = is_whole ? map_whole(file, end) : NULL;
  close(file);
  if (profile == NULL) return;

  note_pid(stem);
  __llvm_profile_counter_bias = (intptr_t)(profile + state->counters_offset) - (intptr_t)counters;
  writes_at_exit = getenv("PGO_DRIVER_NO_EXIT_WRITE") == NULL;
  // Exit handlers run in reverse order.
  atexit(after_exit);
  __llvm_profile_register_write_file_atexit();
  atexit(before_exit);
  at_quick_exit(write_value_profiles);
  owner = getpid();
  pthread_atfork(note_fork, NULL, start_child);
  // A library may be unloaded, and its handler with it.
  if (getauxval(AT_PHDR) == (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff) write_before(SIGTERM);
  look_for_threads();
}
