// Configuring and installing with CMake, and writing text that CMake reads as text.
#pragma once

#include "driver/tools/runner.hpp"
#include "driver/tools/toolchain.hpp"

namespace pgo::cmake {

// missing-tool for a CMake or Ninja that is absent or too old.
const Findings& check_installation();

// A bracket argument: nothing in it is expanded.
std::string quote(std::string_view text);
// The arguments as one element of COMPILE_OPTIONS or LINK_OPTIONS, safe from de-duplication and generator expressions.
std::string option_group(const Strings& arguments);

// The script, and those that it includes by a path that can be told without running it.
Paths with_includes(const fs::path& script);

struct Configuration {
  fs::path source;
  fs::path build;
  Paths caches = {};
  std::map<std::string, std::string> defines = {};
  fs::path last_cache = {};  // read after everything else
  Environment env = {};

  void use_toolchain(const Toolchain& toolchain);
  Command command() const;
};

// Throws build-failed. With a `trace` file, CMake logs each command that it runs there, as a line of JSON.
void configure(Runner& runner, const Configuration& configuration, const fs::path& trace = {});

}  // namespace pgo::cmake
