// What the driver tells the compiler wrapper, through which a build system other than CMake gets a stage's flags.
#pragma once

#include "driver/model/flag.hpp"

namespace pgo {

// Ends each run path that the wrapper adds, so that an install can tell them from the project's.
inline constexpr std::string_view run_path_mark = "/./././.";

// They lie in a file. Without it the wrapper is passive, as it is while a project configures.
struct WrapperSettings {
  // The stage's. The wrapper keeps its log and the objects there.
  fs::path directory;
  Strings compile_launcher = {};
  Strings link_launcher = {};
  FlagPlan plan = {};
  // Changes with all that shapes an object and is not in its command or its depfile.
  std::string identity = {};
  // A kept object looks as if it had just been compiled.
  bool renews_times = false;

  fs::path file() const { return directory / "wrapper.json"; }
  // A line of JSON for each compile and link.
  fs::path log() const { return directory / "commands.jsonl"; }
  // A line for each file that has gone into a precompiled header.
  fs::path precompiled_inputs() const { return directory / "precompiled-inputs"; }
  fs::path objects() const { return directory / "objects"; }

  Json to_json() const;
  static WrapperSettings from_json(const Json& json);
};

}  // namespace pgo
