// Which files a build may take by a wildcard, or miss, if they come or go.
//
// A project's top directory also gathers logs and results, which are no reason to build. The kernel cannot tell these
// apart, since Make lists its directories whether or not it has a wildcard. So this goes by the build's scripts, and by
// the kinds of file that it has read.
#pragma once

#include <set>

#include "driver/util/files.hpp"

namespace pgo {

// Its paths start at the source directory.
class WantedNames {
 public:
  void add_input(const fs::path& file);
  void add_script(const std::string& name, const std::string& text);
  bool may_take(const fs::path& path) const;

 private:
  std::string text_;
  std::set<std::string> wildcards_;
  // Some script picks files in a way that its text does not spell out.
  bool is_open_ended_ = false;
};

}  // namespace pgo
