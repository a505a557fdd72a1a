// Installs a tree into a prefix, having shown that it can stand in for the project's own install.
#pragma once

#include "driver/model/outputs.hpp"
#include "driver/workload/jobs.hpp"

namespace pgo {

struct DeliveryOptions {
  Strings components = {};  // empty for all
  bool strip = false;
  bool split_debug = false;
  std::string package = {};  // a generator of CPack's
  std::optional<uint64_t> max_size = {};
  std::string max_glibc = {};
  // What it has lost against a reference is only warned of.
  bool accepts_differences = false;
  bool runs_tests = false;
};

struct DeliveryRequest {
  Tree tree;
  fs::path prefix;
  // Files that the same owner delivered earlier, and no longer does, are removed from the prefix.
  std::string owner;
  DeliveryOptions options = {};
  // If given, it stands for the root of the file system, as DESTDIR does.
  fs::path destdir = {};
  fs::path archive = {};
  fs::path package_directory = {};
  // A plain build of the same project, by the name of its stage.
  Trees references = {};
  std::optional<BoundWorkload> smoke_test = {};

  Severity severity_of_a_loss() const {
    return options.accepts_differences || references.empty() ? Severity::warning : Severity::error;
  }
};

// The outputs have an installation, and its tree.
Outputs deliver(const DeliveryRequest& request, const Workspace& workspace);

}  // namespace pgo
