#pragma once

#include <map>
#include <set>

#include "driver/util/files.hpp"

namespace pgo {

// Tells which of some files were opened, run or loaded as a library, by any process and at no cost to it.
class OpenWatch {
 public:
  explicit OpenWatch(const Paths& files);
  // False if the kernel ran out of inotify watches. The other answers then mean nothing.
  bool works() const { return works_; }
  bool was_opened(const fs::path& file);
  // True only if it is certain that no process was started from the file, although something may have read it.
  bool was_never_started(const fs::path& file);

 private:
  Descriptor opens_;
  Descriptor starts_;
  std::map<fs::path, int> watches_;
  // The kernel names a started file by its handle. Not every kernel and file system can report starts.
  std::map<fs::path, std::string> handles_;
  std::set<int> opened_;
  std::set<std::string> started_;
  bool works_ = true;
};

}  // namespace pgo
