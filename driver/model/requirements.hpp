// What later stages need of an earlier one. A build derives its flags from these.
#pragma once

#include "driver/recipe/template.hpp"

namespace pgo {

enum class Need : uint8_t {
  relocations,   // BOLT will read the binaries
  bolt_runtime,  // BOLT will instrument them
  build_id,      // profiles and installed files will be matched to them
  line_tables,   // samples will be traced to source lines
  dwarf_4,       // the converter of those samples reads no later format of debug information

  test_programs,  // the project's tests will run
  cpack,          // the project's own packaging will run
};

std::string_view to_string(Need need);

struct Workload;

struct Requirements {
  // Each with the stage that asked, so that a flag or a finding can name it.
  std::map<Need, std::string> needs = {};
  // Targets that workloads name ("" for ${binary}), each with the place in the recipe.
  std::map<std::string, Location> binaries = {};
  // Install components ("" for all), likewise.
  std::map<std::string, Location> components = {};

  // The workloads that will run on it, by the stage that runs each. Null for one that is not to be tried on another
  // build.
  std::map<std::string, const Workload*> workloads = {};
  // Where the build will be installed.
  std::optional<Template> prefix = {};
  // It will be installed even if it is unlike the user's own build.
  bool accepts_differences = false;

  bool has(Need need) const { return needs.contains(need); }
  // Null if nobody asked.
  const std::string* asker_of(Need need) const;
  // Where both have an entry, that of `more` stays.
  void add(const Requirements& more);
  // Only the given need, if it is there.
  Requirements only(Need need) const;
  // What is required, without who required it.
  Json to_json() const;
};

// What a stage requires of those before it, by their names.
using Demands = std::map<std::string, Requirements>;

}  // namespace pgo
