/* Linked into a program, this moves code onto transparent huge pages, which a mapped file gets only by luck. It takes
   what BOLT has marked as hot, or with PGO_DRIVER_ALL_CODE all. */
#define _GNU_SOURCE
#include <dlfcn.h>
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

struct range {
  uintptr_t start;
  uintptr_t end;
};

#ifdef PGO_DRIVER_ALL_CODE
static struct range wanted_code(void) { return (struct range){0, INTPTR_MAX}; }
#else
/* BOLT gives these symbols their values, as the file counts addresses. Until then the range is empty. */
__asm__(".pushsection .rodata\n.globl __hot_start, __hot_end\n__hot_start:\n__hot_end:\n.zero 1\n.popsection");

/* Only the symbol table is sure to have them: BOLT does not update every kind of reference. */
static struct range wanted_code(void) {
  return (struct range){(uintptr_t)dlsym(RTLD_DEFAULT, "__hot_start"), (uintptr_t)dlsym(RTLD_DEFAULT, "__hot_end")};
}
#endif

/* The program itself is the first object. */
static int move_code(struct dl_phdr_info* program, size_t size, void* range) {
  const struct range* wanted = range;
  for (int i = 0; i < program->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &program->dlpi_phdr[i];
    const uintptr_t address = program->dlpi_addr + segment->p_vaddr;
    const uintptr_t first = rounded_down(address + huge_page - 1);
    const uintptr_t last = rounded_down(address + segment->p_memsz);
    const uintptr_t start = MAX(first, rounded_down(program->dlpi_addr + wanted->start));
    const uintptr_t end = MIN(last, rounded_down(program->dlpi_addr + wanted->end + huge_page - 1));
    if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W) != 0 || first >= last) continue;
    /* Newer kernels then read the rest of the code and the constants into huge pages of the file's own. */
    madvise((void*)first, last - first, MADV_HUGEPAGE);
    if (segment->p_flags == (PF_R | PF_X) && start < end) move_to_huge_pages(start, end - start);
  }
  return 1;
}

__attribute__((constructor(101))) static void pgo_driver_huge_code(void) {
  struct range wanted = wanted_code();
  if (wanted.start != wanted.end) dl_iterate_phdr(move_code, &wanted);
}
