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

}  // namespace pgo
