// Which of the user's files make up a project: its source directory, the repository around it, and what its build files
// reach for beyond that. What the user's own builds have left there is no part of it.
#pragma once

#include <set>

#include "driver/util/json.hpp"

namespace pgo {

struct SourceEntry {
  enum class Type : char { file = 'f', program = 'x', directory = 'd', link = 'l' };

  std::string name;  // from the base
  Type type = Type::file;
  // A link's target, or else text that changes whenever the file does.
  std::string state = {};

  // Zero for all but files.
  uint64_t size() const;
  bool operator==(const SourceEntry&) const = default;
};

struct SourceTree {
  fs::path source;
  // Files and directories. The first holds the source.
  Paths roots = {};
  // The nearest directory that holds all the roots.
  fs::path base = {};
  // The first root's .git; empty if it has none.
  fs::path repository = {};
  // Libraries, build directories and config.status files that look like products, and that the project's build takes as
  // they are.
  Strings prebuilt = {};
  // The run's own, which may lie in the project. Its stores are left out. Its prefix is not, since a build may use it.
  Paths stores = {};
  fs::path prefix = {};

  // `commands` is shell text that runs in the source directory.
  static SourceTree of(const fs::path& source, const std::string& commands = {});

  // Sorted by name. It looks at no file's contents. A link out of the tree counts as what it leads to, unless that is
  // the system's or is very large. `left_out` gets the names of the products that could be added to `prebuilt`.
  std::vector<SourceEntry> list(Strings* left_out = nullptr) const;
  // Such an entry matters only to a build that reads it.
  bool is_installed(std::string_view name) const;
  // The files that git does not track and that a build of the user's may have generated, by their names.
  Strings possible_products() const;

  Json to_json() const;
  static SourceTree from_json(const Json& json);
};

bool is_of_the_system(const fs::path& path);
// One of those at the top of a project that may say how it is built.
bool is_build_file(const fs::path& file);
// By its name. A shell script counts too, since it also holds commands and variables.
bool is_makefile(std::string_view path);

// As in a SourceEntry; empty if the path is no file.
std::string state_of_file(const fs::path& path);

}  // namespace pgo
