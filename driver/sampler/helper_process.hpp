// A fork of the sampler that does one small job beside it, with all signals blocked.
#pragma once

#include <sys/types.h>

#include <functional>

#include "driver/util/files.hpp"

namespace pgo::sampler {

class HelperProcess {
 public:
  // Must be made before the sampler has threads. `job` gets the other end of `socket()`.
  HelperProcess(const char* name, const std::function<void(int socket)>& job);
  ~HelperProcess();

  pid_t pid() const { return pid_; }
  int socket() const { return socket_.get(); }

 private:
  Descriptor socket_;
  pid_t pid_ = 0;
};

}  // namespace pgo::sampler
