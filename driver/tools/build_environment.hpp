// The environment variables that change what a build makes.
#pragma once

#include "driver/util/command.hpp"

namespace pgo {

// Unsets the variables through which a shell would silently change a build, such as CFLAGS.
Environment clean_environment();
// The variables that choose the compiler, with the values that this process inherited.
Environment own_compiler_settings();
// Those of CFLAGS, CXXFLAGS, CPPFLAGS and LDFLAGS that it inherited. The options in a CC such as "gcc -m32" are there
// too, as PGO_CC_OPTIONS, and those in CXX likewise.
std::map<std::string, std::string> inherited_flags();
// Those options, from a build's environment. Any compiler that stands in for the user's gets them.
Strings options_in(const std::string& compiler_variable, const Environment& env);
// The major release of the compiler that CC names, or else of cc; 0 if it does not say.
int release_of_own_compiler();

// The compilers and the linker that a project would take by itself, given these changes to the environment.
Paths default_tools(const Environment& env);
// The variables that are kept, because builds need them to find things. They belong in a cache key.
std::string inherited_search_paths();

}  // namespace pgo
