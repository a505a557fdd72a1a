#pragma once

#include <cstddef>
#include <string_view>

namespace pgo {

// Where long work says how it is going. This base class shows nothing.
class Progress {
 public:
  virtual ~Progress() = default;
  virtual void activity(std::string_view /*what*/) {}
  virtual void advance(size_t /*done*/, size_t /*total*/) {}
  // A line worth keeping on the screen.
  virtual void note(std::string_view /*text*/) {}
  // Tells the engine that other stages may now run beside this work.
  virtual void allow_others(bool /*allowed*/) {}
  // False while a workload runs, which could leave a file half written if it were stopped.
  virtual void allow_stopping(bool /*allowed*/) {}
  // Called often while waiting.
  virtual void tick() {}
};

}  // namespace pgo
