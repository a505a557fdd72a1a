// A build that takes all its files from the shared front end never reads its precompiled header. So where another
// build has made the same header, this one leaves an empty file, and fills it only if a compile turns out to need it.
#pragma once

#include "driver/util/job_slots.hpp"

namespace pgo {

class PrecompiledHeader {
 public:
  explicit PrecompiledHeader(fs::path file) : file_(std::move(file)) {}
  // The one that a compile names; its path is empty if there is none.
  static PrecompiledHeader used_by(const Strings& command);

  // Notes what the header holds, and the command that makes it, without its output.
  void describe(const std::string& key, const Strings& command) const;
  void forget_description() const { fs::remove(description()); }
  // Empty if it was not described.
  std::string key() const;

  void defer() const;
  // Does nothing unless it was deferred.
  void complete(JobSlot& slot) const;

 private:
  fs::path description() const { return file_.string() + ".description"; }

  fs::path file_;
};

}  // namespace pgo
