#include "driver/build_system/build_system.hpp"

namespace pgo {

const BuildSystem& cmake_system();
const BuildSystem& meson_system();
const BuildSystem& autotools_system();
const BuildSystem& make_system();
const BuildSystem& script_system();

const BuildSystem& build_system(SystemKind kind) {
  // In the order of SystemKind.
  constexpr std::array systems{cmake_system, meson_system, autotools_system, make_system, script_system};
  return systems.at(static_cast<size_t>(kind))();
}

}  // namespace pgo
