#pragma once

#include "driver/util/text.hpp"

namespace pgo {

struct Captured {
  int status = 0;  // as a shell reports it
  std::string output;
  std::string messages;
};

Captured capture(const Strings& command);

}  // namespace pgo
