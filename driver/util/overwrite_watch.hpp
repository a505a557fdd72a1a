// Notices when a file is written a second time, however briefly its writers live.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

class OverwriteWatch {
 public:
  OverwriteWatch();

  // For the files that are made there from now on.
  void watch(const fs::path& directory) const;
  // Call it now and then, so that the kernel's queue does not fill.
  void look();
  bool saw_one() const { return finished_writes_ > new_files_; }

 private:
  Descriptor events_;
  size_t new_files_ = 0;
  size_t finished_writes_ = 0;
};

}  // namespace pgo
