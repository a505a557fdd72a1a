// Building a program from outside the project along with it, so that it can train the project's libraries.
#pragma once

#include "driver/build_system/build_spec.hpp"

namespace pgo {

// The files for CMake to read, by their paths in `directory`. Returns the cache settings that make it read them.
std::string add_trainer_scripts(const BuildSpec& spec, const fs::path& directory,
                                std::map<std::string, std::string>& scripts);

}  // namespace pgo
