// The flags of a build, derived from what it is and from what later stages need of it.
#pragma once

#include "driver/engine/stage.hpp"

namespace pgo {

struct BuildSettings {
  std::optional<ProfileKind> instrument;
  std::string lto;  // empty leaves it to the project
  bool atomic = true;
  uint64_t value_counters = 0;
  bool use_lld = true;
  std::optional<ProfileKind> profile_kind;
  std::string profile;
  std::string profile_stage;
  // Each with the stage that asked.
  std::map<Need, std::string> needs;
  Strings flags;
  Strings link_flags;
  std::string profile_runtime;
  bool shares_front_end = false;
  fs::path common_build_name;
  fs::path moved_to;   // of a bundle
  fs::path directory;  // the stage's

  bool needs_symbols() const { return needs.contains(Need::relocations) || needs.contains(Need::line_tables); }
  bool uses_profile() const { return profile_kind.has_value(); }
  bool uses_counters() const { return profile_kind && has_counters(*profile_kind); }
};

// Where an instrumented program writes if it is started without LLVM_PROFILE_FILE.
fs::path stray_profiles(const fs::path& stage_directory);

std::vector<InjectedFlag> derive_flags(const BuildSettings& settings);
Strings arguments_for(const std::vector<InjectedFlag>& flags, InjectedFlag::Step step);

}  // namespace pgo
