#include "driver/tools/build_files.hpp"

namespace pgo {
namespace {

const Strings& build_files(SystemKind system) {
  static const std::array<Strings, 4> files{
      {{"CMakeLists.txt"}, {"meson.build"}, {"configure", "configure.ac"}, {"Makefile", "makefile", "GNUmakefile"}}};
  return files.at(static_cast<size_t>(system));
}

}  // namespace

const Strings& system_names() {
  static const Strings names{"cmake", "meson", "autotools", "make"};
  return names;
}

const std::string& to_string(SystemKind system) { return system_names().at(static_cast<size_t>(system)); }

std::optional<SystemKind> system_named(std::string_view name) {
  if (!has(system_names(), name)) return std::nullopt;
  return static_cast<SystemKind>(std::ranges::find(system_names(), name) - system_names().begin());
}

const char* main_build_file(SystemKind system) { return build_files(system)[0].c_str(); }

bool has_build_files(const fs::path& directory, SystemKind system) {
  return std::ranges::any_of(build_files(system), [&](const std::string& name) { return is_file(directory / name); });
}

std::optional<SystemKind> detect_system(const fs::path& directory) {
  using enum SystemKind;
  for (const SystemKind system : {cmake, meson, autotools, make}) {
    if (has_build_files(directory, system)) return system;
  }
  return std::nullopt;
}

}  // namespace pgo
