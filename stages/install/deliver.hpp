// Installs a tree into a prefix, and proves that what was installed runs.
#pragma once

#include "driver/model/outputs.hpp"
#include "driver/workload/jobs.hpp"

namespace pgo {

struct DeliveryRequest {
  Tree tree;
  fs::path prefix;
  // Files that the same owner delivered earlier, and no longer does, are removed from the prefix.
  std::string owner;
  Strings components = {};  // empty for all
  bool strip = false;
  fs::path archive = {};
  std::optional<BoundWorkload> smoke_test = {};
};

// The outputs have an installation, and its tree.
Outputs deliver(const DeliveryRequest& request, const Workspace& workspace);

}  // namespace pgo
