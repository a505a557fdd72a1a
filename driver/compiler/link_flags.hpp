// The flags by which a project throws away what later stages need.
#pragma once

#include "driver/util/text.hpp"

namespace pgo {

struct LinkKeeps {
  bool symbols = false;
  bool build_id = false;
};

// Removes them from the arguments of a link, also from inside "-Wl,a,b", and returns them.
Strings drop_harmful_link_flags(Strings& arguments, const LinkKeeps& keep);

// CMAKE_LINKER_TYPE, for one, names its linker after the driver's.
void drop_other_linkers(Strings& arguments);

// lld's ThinLTO cache does not tell apart the options that -plugin-opt hands to LLVM, so each set gets its own.
void divide_lto_cache_by_options(Strings& arguments);
// BOLT garbles the DWARF 5 that GCC writes. The flag for version 4 also turns debug information on, so it goes only
// into a command that asks for some, or into a link whose objects for LTO have some.
void use_dwarf_4_for_bolt(Strings& gcc_command);

}  // namespace pgo
