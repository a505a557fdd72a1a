/* Linked into a program, this asks the kernel for transparent huge pages for the heap. It needs no variable. */
#ifdef PGO_DRIVER_JEMALLOC

const char* malloc_conf = "thp:always,metadata_thp:always";

#else

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { reserve = 1 << 30, page = 4096 };

static void advise(uintptr_t start, uintptr_t end) {
  start = (start + page - 1) & ~(uintptr_t)(page - 1);
  if (end > start) madvise((void*)start, end - start, MADV_HUGEPAGE);
}

static void prepare_glibcs_heap(void) {
  enum { usual_pad = 128 << 10, largest_from_heap = 32 << 20 };
  const uintptr_t start = (uintptr_t)sbrk(0);
  mallopt(M_MMAP_THRESHOLD, largest_from_heap);
  mallopt(M_TRIM_THRESHOLD, INT32_MAX);
  mallopt(M_TOP_PAD, reserve);
  void* volatile growth = malloc(1 << 20);
  mallopt(M_TOP_PAD, usual_pad);
  advise(start, (uintptr_t)sbrk(0));
  free(growth);
}

/* tcmalloc serves later requests from a block that it got back. It would print a message about a whole gibibyte. */
static void prepare_tcmallocs_heap(void) {
  enum { size = reserve - (2 << 20) };
  void* volatile block = malloc(size);
  if (block != NULL) advise((uintptr_t)block, (uintptr_t)block + size);
  free(block);
}

extern void* tc_malloc(size_t) __attribute__((weak));

/* Advice holds only for addresses that exist, so the heap is grown in advance. Untouched pages cost no memory. */
__attribute__((constructor(101))) static void pgo_driver_huge_heap(void) {
  if (tc_malloc != NULL)
    prepare_tcmallocs_heap();
  else
    prepare_glibcs_heap();
}

#ifdef __LP64__
/* A collector or an arena maps its heap itself. Being hidden, this takes only the program's own calls. */
static void* pgo_driver_map(void* place, size_t size, int access, int flags, int file, off_t offset) {
  void* const start = (void*)syscall(SYS_mmap, place, size, (long)access, (long)flags, (long)file, offset);
  const int is_heap = access == (PROT_READ | PROT_WRITE) && flags == (MAP_PRIVATE | MAP_ANONYMOUS);
  if (start != MAP_FAILED && is_heap && size >= 2 << 20) madvise(start, size, MADV_HUGEPAGE);
  return start;
}
#ifndef PGO_DRIVER_SHARED
#define PGO_DRIVER_VISIBILITY "hidden"
#else
#define PGO_DRIVER_VISIBILITY "default"
#endif
__attribute__((alias("pgo_driver_map"), weak,
               visibility(PGO_DRIVER_VISIBILITY))) extern __typeof__(mmap) pgo_driver_mmap __asm__("mmap"),
    pgo_driver_mmap64 __asm__("mmap64");
#endif

#endif
