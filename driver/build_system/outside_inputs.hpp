// What a build may read outside its source: a generator's data, or a generator that is no part of the project.
//
// A watch on other directories would take the reads of any program on the machine for the build's. But a build has to
// name such a place, so every place that its scripts name counts as an input, whole.
#pragma once

#include "driver/build_system/build_spec.hpp"

namespace pgo {

// The paths in a script's text that start at the root, at the home directory or with "../". One that goes on with a
// variable or a wildcard gives its directory.
std::set<fs::path> paths_named_in(const std::string& script);

class OutsideInputs {
 public:
  // Before the work.
  OutsideInputs(const BuildSpec& spec, const Workspace& workspace);

  // `directory` is where a relative path in it may begin, if anywhere.
  void add_text(const std::string& script, const fs::path& directory = {});
  // Files that are no scripts of the project are passed over.
  void add_scripts(const std::set<fs::path>& files);
  // After the work. A place that has changed under it counts as changed from then on.
  Observations observe() const;

 private:
  void add_path(const fs::path& path);
  void add_programs_named_in(const std::string& script);
  bool may_be_an_input(const fs::path& path) const;
  bool is_in_the_source(const fs::path& path) const;

  const BuildSpec& spec_;
  const Workspace& workspace_;
  int64_t start_;
  std::set<fs::path> seen_;
  std::set<fs::path> places_;
};

}  // namespace pgo
