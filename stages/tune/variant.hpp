// How a candidate differs from the build that tuning starts from.
#pragma once

#include <optional>

#include "driver/util/files.hpp"

namespace pgo {

struct Variant {
  // These take a new compile.
  Strings flags = {};
  Strings program_flags = {};
  std::string lto = {};
  bool context_sensitive = false;
  // Another compiler, as a recipe names it. If the starting build has a profile, that trains one of its own.
  std::string toolchain = {};
  // Turn jump tables off in the functions whose jumps BOLT could not follow.
  bool without_jump_tables = false;

  // These take only a new link.
  Strings link_flags = {};
  Strings program_link_flags = {};
  // A file of caches/ to link into the programs, and the macros to define in it.
  std::vector<Strings> helpers = {};

  // Flags on top of BOLT's defaults. Without a value, BOLT does not run.
  std::optional<Strings> bolt_flags = {};

  // A shared library, or a file of caches/ to make one of. The programs of the start get it without a new link, which
  // is good enough to measure an offer. Nothing else of the variant counts then.
  fs::path added_library = {};

  void add(const Variant& more);
  bool needs_clang() const {
    return context_sensitive || without_jump_tables || has(flags, "-mllvm") ||
           contains(join(link_flags, " "), "-plugin-opt=");
  }
  // Equal for variants that can share their objects. Empty for those of the start.
  std::string compilation() const;
};

}  // namespace pgo
