// Which source file of a build each file name in a profile stands for.
//
// An IR profile names a static function after its file: "/home/ann/app/src/util.c;parse". In another checkout, and for
// a generated source in another build directory, clang finds no such function and says nothing. The flag that strips
// these paths is no cure, since it stops ThinLTO from promoting indirect calls to static functions.
#pragma once

#include <map>
#include <set>

#include "driver/util/files.hpp"

namespace pgo {

struct BuildSources {
  fs::path source_directory;
  fs::path build_directory;
  std::set<fs::path> files;
};

// A profile's file that the build does not have is left out. Only a bare name can stand for several files.
using SourceMap = std::map<std::string, Strings, std::less<>>;

SourceMap map_sources(const std::set<std::string>& profiled, const BuildSources& build);

}  // namespace pgo
