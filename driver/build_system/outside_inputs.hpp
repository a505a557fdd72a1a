// What a build reads outside its source: a generator's data, or a generator that is no part of the project.
//
// The whole machine cannot be watched, but a build has to name such a place. Every place that its scripts name counts
// as an input, whole, unless it was known beforehand and nothing there was opened.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/util/open_watch.hpp"

namespace pgo {

// The paths in a script's text that start at the root, at the home directory or with "../". One that goes on with a
// variable or a wildcard gives its directory.
std::set<fs::path> paths_named_in(const std::string& script);

class OutsideInputs {
 public:
  // Before the work, with the scripts that it is likely to read. `commands` is text that it goes by in any case.
  OutsideInputs(const BuildSpec& spec, const Workspace& workspace, const Paths& likely_scripts,
                const std::string& commands = {});

  // After it, with the files that it has read. A place that has changed under it counts as changed from then on.
  Observations finish(const std::set<fs::path>& read);

 private:
  const BuildSpec& spec_;
  const Workspace& workspace_;
  std::string commands_;
  std::map<fs::path, Paths> watched_;
  std::optional<OpenWatch> watch_;
  int64_t start_;
};

}  // namespace pgo
