#pragma once

#include "driver/util/text.hpp"

namespace pgo {

struct Captured {
  int status = 0;  // as a shell reports it
  std::string output;
  std::string messages;

  // Prints both as the command would have, and returns the status.
  int pass_on() const;
};

Captured capture(const Strings& command);

}  // namespace pgo
