/* Linked into a program, this moves its code onto transparent huge pages, which most kernels give to no mapped file. */
#define _GNU_SOURCE
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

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

/* The program itself is the first object. */
static int move_code(struct dl_phdr_info* program, size_t size, void* unused) {
  for (int i = 0; i < program->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &program->dlpi_phdr[i];
    const uintptr_t start = rounded_down(program->dlpi_addr + segment->p_vaddr + huge_page - 1);
    const uintptr_t end = rounded_down(program->dlpi_addr + segment->p_vaddr + segment->p_memsz);
    if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X) && start < end)
      move_to_huge_pages(start, end - start);
  }
  return 1;
}

__attribute__((constructor(101))) static void pgo_driver_huge_code(void) { dl_iterate_phdr(move_code, NULL); }
