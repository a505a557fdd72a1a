/* Linked into a program, this moves code onto transparent huge pages, which a mapped file gets only by luck. It takes
   what BOLT has marked as hot, or with PGO_DRIVER_ALL_CODE all. */
#define _GNU_SOURCE
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { huge_page = 2 << 20 };

static uintptr_t rounded_down(uintptr_t address) { return address & ~(uintptr_t)(huge_page - 1); }

/* The copy takes the original's place in one step, so it is safe for code that is running. */
static void move_to_huge_pages(uintptr_t start, size_t size) {
  char* const room = mmap(NULL, size + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return;
  char* const copy = (char*)rounded_down((uintptr_t)room + huge_page - 1);
  if (madvise(copy, size, MADV_HUGEPAGE) == 0) {
    memcpy(copy, (const void*)start, size);
    __builtin___clear_cache(copy, copy + size);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC) == 0)
      mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
  }
  munmap(room, size + huge_page);
}

#ifdef PGO_DRIVER_ALL_CODE
static const char* const volatile wanted[2] = {NULL, (const char*)INTPTR_MAX};
#else
/* BOLT gives these symbols their values, also where data refers to them. Until then the range is empty. */
__asm__(
    ".pushsection .text\n.weak __hot_start, __hot_end\n.hidden __hot_start, __hot_end\n"
    "__hot_start:\n__hot_end:\n.zero 4\n.popsection");
extern const char __hot_start[], __hot_end[];
static const char* volatile wanted[2] = {__hot_start, __hot_end};
#endif

/* The program itself is the first object. */
static int move_code(struct dl_phdr_info* program, size_t size, void* unused) {
  if (wanted[0] == wanted[1]) return 1;
  for (int i = 0; i < program->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &program->dlpi_phdr[i];
    const uintptr_t address = program->dlpi_addr + segment->p_vaddr;
    const uintptr_t first = rounded_down(address + huge_page - 1);
    const uintptr_t last = rounded_down(address + segment->p_memsz);
    const uintptr_t start = MAX(first, rounded_down((uintptr_t)wanted[0]));
    const uintptr_t end = MIN(last, rounded_down((uintptr_t)wanted[1] + huge_page - 1));
    if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W) != 0 || first >= last) continue;
    /* Newer kernels then read the rest of the code and the constants into huge pages of the file's own. */
    madvise((void*)first, last - first, MADV_HUGEPAGE);
    if (segment->p_flags == (PF_R | PF_X) && start < end) move_to_huge_pages(start, end - start);
  }
  return 1;
}

__attribute__((constructor(101))) static void pgo_driver_huge_code(void) { dl_iterate_phdr(move_code, NULL); }
