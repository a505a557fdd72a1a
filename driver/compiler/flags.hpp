// The flags of a build, derived from what it is and from what later stages require of it.
#pragma once

#include <set>

#include "driver/compiler/compiler.hpp"
#include "driver/formats/profile_kind.hpp"
#include "driver/model/flag.hpp"
#include "driver/model/requirements.hpp"
#include "driver/recipe/exclusions.hpp"

namespace pgo {

// The profile that a build is compiled with.
struct ProfileUse {
  ProfileKind kind = ProfileKind::ir;
  std::string file;
  std::string stage;
  // These are compiled without it.
  Strings untrained_targets = {};
  bool has_unique_names = false;
};

struct CodeOptions {
  // The project's default compiler and linker, and no flag of the driver's.
  bool as_is = false;
  std::optional<ProfileKind> instrument = {};
  std::optional<ProfileUse> profile = {};
  std::string lto = {};  // empty leaves it to the project
  bool atomic = true;
  uint64_t value_counters = 0;
  bool use_lld = true;
  Requirements required = {};
  // Only candidates have these needs, so a build that cannot meet them is still of use.
  std::set<Need> wishes = {};
  // The recipe's own.
  Strings flags = {};
  Strings link_flags = {};
  std::string profile_runtime = {};

  fs::path directory = {};  // the one that holds the build directory
  bool shares_front_end = false;
  // The driver cannot see what the build's rules do with an object file or with a flag.
  bool has_unknown_rules = false;
  // If a copy of the source is compiled outside the build directory: the copy, and what it is a copy of.
  std::pair<fs::path, fs::path> source_copy = {};
  fs::path bundle_root = {};
  Exclusions exclusions = {};
  // Flags for executables only, never for shared libraries. The link flags go only to those in `programs`.
  Strings program_flags = {};
  Strings program_link_flags = {};
  Strings programs = {};
  CompilerKind compiler_kind = CompilerKind::clang;
  // The files of caches/ that the programs link, to get huge pages.
  Strings program_helpers = {};
  // Code that the training missed is optimized for size, as compilers do by themselves.
  bool shrinks_untrained = false;
  // The release of the user's GCC, where clang stands in for it; else 0.
  int stands_in_for_gcc = 0;

  const Compiler& compiler() const { return Compiler::of(compiler_kind); }
  bool has_lto() const { return lto == "thin" || lto == "full"; }
  // Whether the recipe's flags have this option, with whatever value.
  bool sets_option(std::string_view option) const;
  // The flag that hides the build directory; empty if there can be none.
  std::string prefix_map() const;
  bool needs_symbols() const { return required.has(Need::relocations) || required.has(Need::line_tables); }
  bool uses(ProfileKind kind) const { return profile && profile->kind == kind; }

  // Where an instrumented program writes if it is started without LLVM_PROFILE_FILE.
  fs::path stray_profiles() const { return directory / "stray-profiles"; }
  // What a file of caches/ is compiled to. The name changes with that file, so that Ninja links again.
  fs::path object_of(const fs::path& source) const;
  fs::path live_counters() const { return object_of(compiler().traits().counter_runtime); }
  // Whether static functions get names that tell their files apart, which sample profiles need.
  bool has_unique_names() const;
  // Where the launcher learns which files are excluded from what.
  fs::path exclusions_file() const { return directory / "exclusions.txt"; }
  // Where the launcher finds a GCC profile.
  fs::path split_profile() const { return profile ? directory / "profile/parts" : ""; }
  // A link to this build's copy of an IR profile. With one name for all of them, the commands stay the same.
  fs::path profile_link() const { return directory / "profile.profdata"; }
  // The parts of the profile, as the objects were compiled with them.
  fs::path profile_parts_file() const { return directory / "profile-parts.json"; }
  // What has been learnt of this build's call ids, for a GCC profile.
  fs::path call_ids_file() const { return directory / "call-ids.json"; }
  fs::path lto_cache() const { return directory / "lto-cache"; }
};

inline constexpr const char* spare_header_source = "spare-header.c";
inline constexpr const char* unique_names_flag = "-funique-internal-linkage-names";

FlagPlan plan_flags(const CodeOptions& code);

}  // namespace pgo
