// One small project, written for every build system.
#pragma once

#include "tests/support/driver_test.hpp"

namespace pgo {

inline Strings all_build_systems() { return {"cmake", "meson", "autotools", "make", "script"}; }

class AnyBuild : public DriverTest {
 protected:
  // In project/: the program "app" from main.c and sub/work.c, the generated made.h, and share/data/. The header
  // sdk/sdk.h lies outside. The project runs generate.sh as it builds, and after-install.sh as it installs.
  void write_project(const std::string& system, const std::string& compiler) const;
  // What the project asks git for, and the option that the recipe sets, end up in this output too.
  std::string installed_output(const fs::path& work = "work") const;
  std::string git(const std::string& arguments) const;
};

}  // namespace pgo
