#pragma once

#include <map>
#include <set>

#include "driver/util/files.hpp"

namespace pgo {

// Tells which of some files were opened, run or loaded as a library, by any process and at no cost to it.
class OpenWatch {
 public:
  explicit OpenWatch(const Paths& files);
  // False where the kernel has no watches to give: then nothing is known.
  bool works() const { return works_; }
  bool was_opened(const fs::path& file);

 private:
  Descriptor events_;
  std::map<fs::path, int> watches_;
  std::set<int> opened_;
  bool works_ = true;
};

}  // namespace pgo
