#include "driver/formats/spare_header.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace pgo {
namespace {

// Where these program headers are in a file; 0 for one that it lacks.
struct HeaderOffsets {
  off_t stack = 0;
  off_t spare = 0;
};

// BOLT handles only 64-bit, little-endian files.
HeaderOffsets find_headers(const Descriptor& file) {
  Elf64_Ehdr start{};
  if (pread(file.get(), &start, sizeof start, 0) < 0 || start.e_ident[EI_CLASS] != ELFCLASS64) return {};
  const auto table = static_cast<off_t>(start.e_phoff);
  std::vector<Elf64_Phdr> headers(start.e_phnum);
  if (pread(file.get(), headers.data(), headers.size() * sizeof(Elf64_Phdr), table) < 0) return {};

  const auto stack = std::ranges::find(headers, Elf64_Word{PT_GNU_STACK}, &Elf64_Phdr::p_type);
  const auto property = std::ranges::find(headers, Elf64_Word{PT_GNU_PROPERTY}, &Elf64_Phdr::p_type);
  auto spare = std::ranges::find_if(headers, [](const Elf64_Phdr& each) {
    return each.p_type == PT_NOTE && each.p_align == 2 && each.p_filesz == 16;
  });
  // A note that only repeats PT_GNU_PROPERTY will do as well, and a prebuilt file may have no other.
  if (spare == headers.end() && property != headers.end()) {
    spare = std::ranges::find_if(headers, [&](const Elf64_Phdr& each) {
      return each.p_type == PT_NOTE && each.p_offset == property->p_offset && each.p_filesz == property->p_filesz;
    });
  }
  const auto offset_of = [&](auto header) -> off_t {
    return header == headers.end() ? 0 : table + ((header - headers.begin()) * static_cast<off_t>(sizeof(Elf64_Phdr)));
  };
  return {offset_of(stack), offset_of(spare)};
}

}  // namespace

bool has_spare_header(const fs::path& file) {
  const HeaderOffsets offsets = find_headers(Descriptor(file, O_RDONLY));
  return offsets.spare != 0 && offsets.stack != 0;
}

Strings restore_stack_header(const fs::path& original, const fs::path& rewritten) {
  const Descriptor input(original, O_RDONLY);
  const Descriptor output(rewritten, O_RDWR);
  const HeaderOffsets before = find_headers(input);
  const HeaderOffsets after = find_headers(output);
  if (after.stack != 0 || before.stack == 0 || after.spare == 0) return {};
  Elf64_Phdr stack{};
  if (pread(input.get(), &stack, sizeof stack, before.stack) < 0 ||
      pwrite(output.get(), &stack, sizeof stack, after.spare) < 0)
    throw std::system_error(errno, std::generic_category());
  return {"dd",
          "if=" + original.string(),
          "of=" + rewritten.string(),
          "bs=1",
          fmt::format("count={}", sizeof stack),
          fmt::format("skip={}", before.stack),
          fmt::format("seek={}", after.spare),
          "conv=notrunc",
          "status=none"};
}

}  // namespace pgo
