#include "driver/tools/build_files.hpp"

#include "driver/findings/finding.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

const Strings& build_files(SystemKind system) {
  static const std::array<Strings, 5> files{{{"CMakeLists.txt"},
                                             {"meson.build"},
                                             {"configure", "configure.ac"},
                                             {"Makefile", "makefile", "GNUmakefile"},
                                             {"files"}}};
  return files.at(static_cast<size_t>(system));
}

}  // namespace

const Strings& system_names() {
  static const Strings names{"cmake", "meson", "autotools", "make", "script"};
  return names;
}

const std::string& to_string(SystemKind system) { return system_names().at(static_cast<size_t>(system)); }

std::optional<SystemKind> system_named(std::string_view name) {
  if (!has(system_names(), name)) return std::nullopt;
  return static_cast<SystemKind>(std::ranges::find(system_names(), name) - system_names().begin());
}

const char* main_build_file(SystemKind system) { return build_files(system)[0].c_str(); }

bool has_build_files(const fs::path& directory, SystemKind system) {
  if (system == SystemKind::script) return is_folder(directory);
  // Such a script may write even configure.ac.
  if (system == SystemKind::autotools && is_file(directory / "autogen.sh") &&
      !has_build_files(directory, SystemKind::make))
    return true;
  return std::ranges::any_of(build_files(system), [&](const std::string& name) { return is_file(directory / name); });
}

std::optional<SystemKind> detect_system(const fs::path& directory) {
  using enum SystemKind;
  for (const SystemKind system : {cmake, meson, autotools, make}) {
    if (has_build_files(directory, system)) return system;
  }
  return std::nullopt;
}

bool looks_like_a_helper(const fs::path& relative_path) {
  return mentions(std::string(relative_path), "test|example|sample|bench|fuzz|demo|_deps/|third|3rd|vendor|extern");
}

fs::path find_build_files(const fs::path& directory, std::optional<SystemKind> wanted) {
  const SystemKind system = wanted.value_or(SystemKind::cmake);
  if (has_build_files(directory, system)) return directory;
  if (system != SystemKind::cmake)
    fail(codes::missing_input, fmt::format("{} has no {}", directory.string(), main_build_file(system)),
         "Name the directory that holds it.");
  Strings found;
  for (const char* pattern : {"*/CMakeLists.txt", "*/*/CMakeLists.txt", "*/*/*/CMakeLists.txt"}) {
    if (!found.empty()) break;
    for (const auto& file : glob_files(directory, pattern)) {
      const fs::path place = file.parent_path().lexically_relative(directory);
      if (!looks_like_a_helper(place) && !mentions(place.string(), "contrib") &&
          mentions(read_file(file, 100'000), R"((^|\n)[ \t]*project[ \t]*\()"))
        found.push_back(place);
    }
  }
  const auto is_for_cmake = [](const std::string& place) { return mentions(place, "cmake"); };
  if (std::ranges::count_if(found, is_for_cmake) == 1) std::erase_if(found, std::not_fn(is_for_cmake));
  // A CMake project further down may be a part of this one, unless its directory is named for CMake.
  if (!wanted && detect_system(directory) && (found.size() != 1 || !is_for_cmake(found[0]))) return directory;
  if (found.size() == 1) return directory / found[0];
  fail(codes::missing_input,
       fmt::format("{} has no CMakeLists.txt{}", directory.string(),
                   wanted ? "" : ", meson.build, configure or Makefile"),
       found.empty() ? "Name the directory of the project's top build file."
                     : fmt::format("Name one of these directories: {}.", join_some(found)));
}

}  // namespace pgo
