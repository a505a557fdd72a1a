// What Ninja's own files say about a build directory: its edges, the headers that compiles read, and what has run.
#pragma once

#include <map>
#include <set>

#include "driver/tools/runner.hpp"

namespace pgo::ninja {

// Paths are absolute, and plain text since there can be millions.
struct Edge {
  std::string rule;
  Strings outputs;
  Strings inputs;  // without the order-only ones
  bool runs_objcopy = false;

  bool is_phony() const { return rule == "phony"; }
  // By the names that CMake gives its rules.
  bool compiles_c_family() const { return rule.starts_with("C_COMPILER") || rule.starts_with("CXX_COMPILER"); }
  bool links() const { return contains(rule, "_LINKER"); }
};

// Of a build.ninja as CMake writes it.
std::vector<Edge> read_edges(const fs::path& directory);

// The text of all that is no compile or link, with every variable filled in.
std::string custom_commands(const fs::path& directory);

// For each file that a compiler reported reading, the outputs that it went into.
std::map<std::string, Strings> read_dependents(Runner& runner, const fs::path& directory);

// The outputs that Ninja remembers building.
std::set<std::string> built_outputs(const fs::path& directory);

// Ninja's log as it stands now.
class LogMark {
 public:
  explicit LogMark(const fs::path& directory);
  std::set<std::string> outputs_built_since() const;

 private:
  fs::path directory_;
  std::string text_;
};

// Makes Ninja build these again. The files stay, since some may lie in the user's tree.
void forget_outputs(const fs::path& directory, const std::set<std::string>& outputs);

}  // namespace pgo::ninja
