#pragma once

#include <map>

#include "driver/util/confinement.hpp"
#include "driver/util/files.hpp"

namespace pgo {

// Changes to the inherited environment; no value unsets the variable.
using Environment = std::map<std::string, std::optional<std::string>>;

void overlay(Environment& base, const Environment& changes);
std::optional<std::string> environment_value(const std::string& name);

// Null-terminated, and pointing into `strings`.
std::vector<char*> c_strings(Strings& strings);
// execvp, or exit status 127 as from a shell.
[[noreturn]] void replace_process(Strings argv);
// A helper program that was built or installed with this one.
std::optional<fs::path> find_helper(std::string_view name);

struct Command {
  Strings argv;
  Environment env = {};
  fs::path cwd = {};
  fs::path input = {};           // stdin; nothing by default
  fs::path output = {};          // stdout; the log by default
  std::optional<int> core = {};  // the only core that it may run on
  std::optional<Confinement> confinement = {};

  // NAME=value lines, as the program will see them.
  Strings full_environment() const;
  // The file that argv[0] names, by this command's own directory and PATH.
  std::optional<fs::path> program() const;
  // A line that repeats the command in a shell.
  std::string to_shell() const;
};

}  // namespace pgo
