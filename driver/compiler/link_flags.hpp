// Fits a project's link to the run: to what later stages need of its result, and to the cores and the memory.
#pragma once

#include "driver/util/text.hpp"

namespace pgo {

struct LinkKeeps {
  bool symbols = false;
  bool build_id = false;
};

// Removes the flags that would throw those away, also from inside "-Wl,a,b", and returns them.
Strings drop_harmful_link_flags(Strings& arguments, const LinkKeeps& keep);

// CMAKE_LINKER_TYPE, for one, names its linker after the driver's.
void drop_other_linkers(Strings& arguments);

// lld's ThinLTO cache does not tell apart the options that -plugin-opt hands to LLVM, so each set gets its own.
void divide_lto_cache_by_options(Strings& arguments);
// BOLT garbles the DWARF 5 that GCC writes. The flag for version 4 also turns debug information on, so it goes only
// into a command that asks for some, or into a link whose objects for LTO have some.
void use_dwarf_4_for_bolt(Strings& gcc_command);

struct LinkNeeds {
  // An estimate from the size of its input files.
  int gibibytes = 1;
  // Large ThinLTO links take turns. Each fills every core, and the next finds the code that they share in the cache.
  bool is_alone = false;
};

LinkNeeds needs_of_link(const Strings& command);

// LTO would otherwise start a thread for each core of the machine. A limit that the project sets is kept.
void limit_lto_threads(Strings& command, int threads);

}  // namespace pgo
