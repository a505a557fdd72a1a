// Code that is linked into the trained binaries, and that was compiled without the driver's flags. No profile shows
// it, however hot it is.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/tools/perf.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

class ForeignCodeWatch {
 public:
  // Samples from now on, if the instrumented tree has any such code.
  ForeignCodeWatch(const Tree& tree, const Workspace& workspace);

  // flags-not-applied as a warning, for each archive that is hot, or that may be.
  Findings finish();

 private:
  const Tree& tree_;
  const Workspace& workspace_;
  std::set<fs::path> archives_;
  std::unique_ptr<perf::Recording> recording_;
};

}  // namespace pgo
