#include "driver/formats/spare_header.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace pgo {
namespace {

// BOLT handles only 64-bit, little-endian files.
class HeaderTable {
 public:
  explicit HeaderTable(const fs::path& file, int mode = O_RDONLY) : file_(file, mode) {
    Elf64_Ehdr start{};
    if (pread(file_.get(), &start, sizeof start, 0) < 0 || start.e_ident[EI_CLASS] != ELFCLASS64) return;
    offset_ = static_cast<off_t>(start.e_phoff);
    headers_.resize(start.e_phnum);
    if (pread(file_.get(), headers_.data(), bytes(), offset_) < 0) headers_.clear();
  }

  Elf64_Phdr* stack() {
    return find([](const Elf64_Phdr& each) { return each.p_type == PT_GNU_STACK; });
  }

  // A note that only repeats PT_GNU_PROPERTY will do as well, and a prebuilt file may have no other.
  Elf64_Phdr* spare() {
    Elf64_Phdr* own =
        find([](const Elf64_Phdr& each) { return each.p_type == PT_NOTE && each.p_align == 2 && each.p_filesz == 16; });
    const Elf64_Phdr* property = find([](const Elf64_Phdr& each) { return each.p_type == PT_GNU_PROPERTY; });
    if (own != nullptr || property == nullptr) return own;
    return find([&](const Elf64_Phdr& each) {
      return each.p_type == PT_NOTE && each.p_offset == property->p_offset && each.p_filesz == property->p_filesz;
    });
  }

  off_t offset_of(const Elf64_Phdr* header) const {
    return offset_ + ((header - headers_.data()) * static_cast<off_t>(sizeof *header));
  }

  void save() const {
    if (pwrite(file_.get(), headers_.data(), bytes(), offset_) < 0)
      throw std::system_error(errno, std::generic_category());
  }

 private:
  size_t bytes() const { return headers_.size() * sizeof(Elf64_Phdr); }
  Elf64_Phdr* find(const std::function<bool(const Elf64_Phdr&)>& is_it) {
    const auto found = std::ranges::find_if(headers_, is_it);
    return found == headers_.end() ? nullptr : &*found;
  }

  Descriptor file_;
  off_t offset_ = 0;
  std::vector<Elf64_Phdr> headers_;
};

}  // namespace

bool has_spare_header(const fs::path& file) {
  HeaderTable table(file);
  return table.spare() != nullptr && table.stack() != nullptr;
}

Strings restore_stack_header(const fs::path& original, const fs::path& rewritten) {
  HeaderTable before(original);
  HeaderTable after(rewritten, O_RDWR);
  if (after.stack() != nullptr || before.stack() == nullptr || after.spare() == nullptr) return {};
  Strings command{"dd",
                  "if=" + original.string(),
                  "of=" + rewritten.string(),
                  "bs=1",
                  fmt::format("count={}", sizeof(Elf64_Phdr)),
                  fmt::format("skip={}", before.offset_of(before.stack())),
                  fmt::format("seek={}", after.offset_of(after.spare())),
                  "conv=notrunc",
                  "status=none"};
  *after.spare() = *before.stack();
  after.save();
  return command;
}

}  // namespace pgo
