#include "driver/sampler/memory.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <bit>

namespace pgo::sampler {

void Memory::attach(pid_t thread) {
  thread_ = thread;
  lines_.clear();
}

Memory::Line& Memory::line_at(uint64_t address) {
  address -= address % line_size;
  for (size_t i = lines_.size(); i > 0; --i) {
    if (lines_[i - 1].address == address) return lines_[i - 1];
  }
  Line& line = lines_.emplace_back();
  const iovec here{line.bytes.data(), line_size};
  const iovec there{std::bit_cast<void*>(address), line_size};
  line.address = address;
  line.all_known = process_vm_readv(thread_, &here, 1, &there, 1, 0) == line_size;
  return line;
}

bool Memory::read(uint64_t address, void* bytes, size_t size) {
  for (auto* out = static_cast<uint8_t*>(bytes); size > 0;) {
    const Line& line = line_at(address);
    const size_t offset = address % line_size;
    const size_t part = std::min(size, line_size - offset);
    if (!line.all_known && std::count(&line.known[offset], &line.known[offset] + part, false) > 0) return false;
    out = std::copy_n(&line.bytes[offset], part, out);
    address += part;
    size -= part;
  }
  return true;
}

void Memory::write(uint64_t address, const void* bytes, size_t size) {
  for (const auto* in = static_cast<const uint8_t*>(bytes); size > 0;) {
    Line& line = line_at(address);
    const size_t offset = address % line_size;
    const size_t part = std::min(size, line_size - offset);
    if (in == nullptr && line.all_known) {
      line.all_known = false;
      line.known.fill(true);
    }
    if (!line.all_known) std::fill_n(&line.known[offset], part, in != nullptr);
    if (in != nullptr) {
      std::copy_n(in, part, &line.bytes[offset]);
      in += part;
    }
    address += part;
    size -= part;
  }
}

}  // namespace pgo::sampler
