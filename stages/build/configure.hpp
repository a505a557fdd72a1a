// Getting a build directory configured, with the flags injected, and no more often than needed.
#pragma once

#include "driver/tools/cmake.hpp"
#include "stages/build/flags.hpp"

namespace pgo {

class Configurer {
 public:
  Configurer(const Context& context, const Project& project, const BuildSettings& settings);

  const cmake::Configuration& configuration() const { return configuration_; }
  void fingerprint(Fingerprint& fingerprint) const;
  // A change of toolchain or configuration gets a fresh directory, since CMake's cache never forgets.
  // A change of flags alone does not. Returns whether CMake ran.
  bool configure() const;

 private:
  std::string injection_script() const;
  fs::path launcher() const { return context_.work.shared() / "pgo-launcher"; }

  const Context& context_;
  const BuildSettings& settings_;
  cmake::Configuration configuration_;
  std::string toolchain_script_;
  // By label; all that calls for a fresh directory.
  std::map<std::string, std::string> identity_;
};

}  // namespace pgo
