// Linked into every instrumented program and library, so that no count is lost however a process ends.
//
// Clang's runtime writes its counters at exit. That fails for a process that is killed, calls _exit or exec, or has
// given up the right to open files, and a fork writes its parent's counts a second time. So at start-up this code
// writes an empty raw profile, maps it, and points the counters into the mapping. Forks share it.
//
// Clang's own continuous mode does the same, but gives up the value profiles, which indirect calls are promoted by.
// Here those go into a mapped table. The runtime still writes its other values at exit, into a file of its own whose
// counters are all zero.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))

// Code that is compiled with -runtime-counter-relocation adds this to each counter's address.
HIDDEN int64_t __llvm_profile_counter_bias;
HIDDEN extern const ElfW(Ehdr) __ehdr_start;

char* __llvm_profile_begin_counters(void);
char* __llvm_profile_end_counters(void);
char* __llvm_profile_begin_data(void);
char* __llvm_profile_end_data(void);
uint64_t __llvm_profile_get_version(void);
void __real___llvm_profile_instrument_target(uint64_t target, void* function, uint32_t site);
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
  uint64_t image_start;  // in the process that wrote the profile, whose addresses it has
};

// From the top: 22 bits for the calling function's index plus one, 12 for its call, and 30 for the target's offset.
struct Call {
  uint64_t key;
  uint64_t count;
};

static struct State* state;
static int writes_at_exit;
static struct Call* calls;
static size_t room_for_calls;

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
    state->image_start = (uintptr_t)&__ehdr_start;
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

// The driver knows the layout of version 10, in which each function has a record of 64 bytes.
static void map_calls(const char* directory, const char* stem) {
  char wish[PATH_MAX + 16];
  snprintf(wish, sizeof wish, "%s/wanted.calls", directory);
  if (access(wish, F_OK) != 0 || (uint32_t)__llvm_profile_get_version() != 10 || sizeof(void*) != 8) return;
  const size_t functions = (size_t)(__llvm_profile_end_data() - __llvm_profile_begin_data()) / 64;
  const int file = functions < (1U << 22) - 1 ? open_shared(stem, ".calls") : -1;
  if (file < 0) return;
  for (room_for_calls = 1024; room_for_calls < 2 * functions;) room_for_calls *= 2;
  if (ftruncate(file, room_for_calls * sizeof *calls) == 0) calls = map_whole(file, room_for_calls * sizeof *calls);
  close(file);
}

// What does not fit the table goes to the runtime, which writes it at exit.
HIDDEN __attribute__((weak)) void __wrap___llvm_profile_instrument_target(uint64_t target, void* function,
                                                                          uint32_t site) {
  const uint64_t index = (uint64_t)((char*)function - __llvm_profile_begin_data()) / 64;
  const uint64_t offset = target - (uintptr_t)&__ehdr_start;
  const uint64_t key = (index + 1) << 42 | (uint64_t)site << 30 | (offset < 1U << 30 ? offset : 0);
  for (uint64_t probe = 0; calls != NULL && site < 1U << 12 && probe < 16; ++probe) {
    struct Call* call = &calls[((key * 0x9e3779b97f4a7c15ULL >> 40) + probe) & (room_for_calls - 1)];
    uint64_t held = call->key;
    if (held == 0 && __atomic_compare_exchange_n(&call->key, &held, key, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      held = key;
    if (held != key) continue;
    ++call->count;
    return;
  }
  __real___llvm_profile_instrument_target(target, function, site);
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
  map_calls(directory, stem);
  __llvm_profile_counter_bias = (intptr_t)(profile + state->counters_offset) - (intptr_t)counters;
  writes_at_exit = getenv("PGO_DRIVER_NO_EXIT_WRITE") == NULL;
  // Exit handlers run in reverse order.
  atexit(after_exit);
  __llvm_profile_register_write_file_atexit();
  atexit(before_exit);
  // A fork must not repeat the values that it inherits. The live counters are elsewhere, and stay.
  pthread_atfork(note_fork, NULL, __llvm_profile_reset_counters);
  look_for_threads();
}
