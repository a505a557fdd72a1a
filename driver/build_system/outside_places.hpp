// Where else than in its source a build may read: a generator's data, or a generator that is no part of the project.
//
// The whole file system cannot be watched. But a build has to name such a place, in the recipe, in one of its scripts
// or through PATH. Those places are watched like the source, so only what is really read there counts as an input.
#pragma once

#include "driver/build_system/build_spec.hpp"

namespace pgo {

// The paths in a script's text that start at the root, at the home directory or with "../". One that goes on with a
// variable or a wildcard gives its directory.
std::set<fs::path> paths_named_in(const std::string& script);

// The directories on the build's PATH that are not the system's.
Paths own_program_directories(const BuildSpec& spec);

// All builds of one source share what they have found.
class OutsidePlaces {
 public:
  OutsidePlaces(const fs::path& source, const fs::path& shared);

  // Files and directories.
  Paths load() const;
  // Before a build: those that the recipe and the scripts at the top of the source name.
  void note_the_obvious(const BuildSpec& spec) const;
  // After it: those that its scripts name. Returns whether it has failed to watch one of them.
  bool note_more(const BuildSpec& spec, const Observations& reads) const;

 private:
  std::set<fs::path> places_named_in(const std::string& text, const BuildSpec& spec, const Paths& starts) const;
  bool may_be_watched(const fs::path& path, const BuildSpec& spec) const;
  void add(const std::set<fs::path>& places) const;

  fs::path source_;
  fs::path work_;
  fs::path list_;
};

}  // namespace pgo
