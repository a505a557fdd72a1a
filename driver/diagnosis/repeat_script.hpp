// A shell script made of a trial's commands, which works wherever its directory is copied to.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

class RepeatScript {
 public:
  explicit RepeatScript(std::string summary) : summary_(std::move(summary)) {}

  // A directory of this machine. Elsewhere, the environment variable names it.
  void make_variable(const fs::path& directory, const std::string& variable);

  // In all commands, `path` stands for `name` in the script's directory.
  void relocate(const fs::path& path, const fs::path& name);
  void add(std::string command) { commands_.push_back(std::move(command)); }

  bool is_empty() const { return commands_.empty(); }
  std::string text() const;

 private:
  std::string with_places(std::string_view command) const;

  std::string summary_;
  std::string defaults_;
  // For each path, a variable and what follows it. Backwards, so that a path comes before the directory that holds it.
  std::map<std::string, std::pair<std::string, std::string>, std::greater<>> places_;
  Strings commands_;
};

}  // namespace pgo
