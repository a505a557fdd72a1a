// Files of the source tree that are compiled into the program, by their path there. See caches/embed.cmake.
#pragma once

#include <map>
#include <string_view>

namespace pgo {

const std::map<std::string_view, std::string_view>& embedded_files();

}  // namespace pgo
