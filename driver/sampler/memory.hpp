// Another process's memory, as a forecast sees it: read on demand, with writes that stay here.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <vector>

namespace pgo::sampler {

class Memory {
 public:
  // Forgets all that was read and written.
  void attach(pid_t thread);

  // False if any byte is unreadable, or was written with an unknown value.
  bool read(uint64_t address, void* bytes, size_t size);
  // Null writes an unknown value.
  void write(uint64_t address, const void* bytes, size_t size);

 private:
  // Memory is read in lines of this size. Each costs a system call, and a forecast touches little of most pages.
  static constexpr uint64_t line_size = 1024;
  struct Line {
    uint64_t address;
    bool all_known;
    std::array<uint8_t, line_size> bytes;
    std::array<bool, line_size> known;  // unless all are
  };

  Line& line_at(uint64_t address);

  pid_t thread_ = 0;
  std::vector<Line> lines_;
};

}  // namespace pgo::sampler
