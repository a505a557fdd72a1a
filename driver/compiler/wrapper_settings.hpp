// What the driver tells the compiler wrapper, through which Meson, Autotools and Make get a stage's flags.
#pragma once

#include "driver/util/json.hpp"

namespace pgo {

// Names the file that holds the settings. Without it the wrapper is passive, as it is while a project configures.
inline constexpr const char* wrapper_variable = "PGO_DRIVER_WRAPPER";
// Ends each run path that the wrapper adds, so that an install can tell them from the project's.
inline constexpr std::string_view run_path_mark = "/./././.";

struct WrapperSettings {
  fs::path build;
  // Gets a line of JSON for each compile and link.
  fs::path log;
  Strings compile_launcher = {};
  Strings link_launcher = {};
  // These come before the project's flags, which thus win.
  Strings yielding_flags = {};
  Strings compile_flags = {};
  Strings link_flags = {};
  Strings program_flags = {};
  Strings program_link_flags = {};
  Strings programs = {};

  Json to_json() const;
  static WrapperSettings from_json(const Json& json);
};

}  // namespace pgo
