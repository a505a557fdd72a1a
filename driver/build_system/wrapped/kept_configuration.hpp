// What configuring wrote, kept so that the next build, and the builds of other stages, need not configure.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

class KeptConfiguration {
 public:
  KeptConfiguration(const BuildSpec& spec, const Workspace& workspace) : spec_(spec), workspace_(workspace) {}

  // Changes with all that the recipe and the shell tell the step. It is the same in every stage that tells it the same.
  std::string key() const;
  // Puts the files back, and returns what configuring read. Nothing if any of that has changed.
  std::optional<Observations> restore() const;
  // Unless its own still holds. It takes none that has the other stage's path in anything but text.
  void take_from_another_stage() const;
  void keep(const Observations& reads, const Strings& journal) const;
  void forget() const { remove_tree(directory_); }

 private:
  bool holds(const Json& state) const;
  std::string key_with(const Observations& reads) const;

  const BuildSpec& spec_;
  const Workspace& workspace_;
  fs::path directory_ = workspace_.directory / "configured";
};

// Each after a NUL.
std::string names_in(const SourceCopy& copy);

}  // namespace pgo
