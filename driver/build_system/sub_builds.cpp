#include "driver/build_system/sub_builds.hpp"

#include <algorithm>

#include "driver/build_system/contents.hpp"
#include "driver/build_system/injection.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/util/resources.hpp"

namespace pgo {

void reach_sub_builds(const BuildSpec& spec, const Workspace& workspace, Environment& env) {
  constexpr const char* variable = "CMAKE_TOOLCHAIN_FILE";
  // In a cross build, some sub-builds are for the host, and nothing says which.
  if (spec.code.as_is || spec.code.is_gcc || !spec.toolchain_file.empty() || spec.env.contains(variable)) return;
  const fs::path injection = workspace.directory / "sub-injection.cmake";
  const fs::path toolchain_file = workspace.directory / "sub-build.cmake";
  write_if_changed(injection, injection_script(spec, workspace.directory / "inject.cmake", workspace));
  write_if_changed(toolchain_file,
                   fmt::format("set(PGO_DRIVER_BIN {})\nset(PGO_DRIVER_INJECTION {})\n{}",
                               cmake::quote(workspace.toolchain->bin().string()), cmake::quote(injection.string()),
                               embedded_files().at("caches/sub-build.cmake")));
  env[variable] = toolchain_file;
}

void add_sub_builds(const TargetSpec& wanted, Tree& tree, std::vector<cmake::CompileCommand>& commands) {
  // Where the project has programs of its own, those of its dependencies are only tools and tests.
  const bool is_superbuild = std::ranges::none_of(tree.binaries, &Binary::executable);
  for (const auto& list : glob_files(tree.directory, "**/pgo-driver-binaries.txt", is_build_machinery)) {
    std::ranges::move(cmake::read_compile_commands(list.parent_path()), std::back_inserter(commands));
    for_each_line(list, [&](std::string_view line) {
      const auto fields = split(line, '\t');
      if (fields.size() != 3) return;
      Binary binary{std::string(fields[0]), fields[2], fields[1] == "EXECUTABLE"};
      binary.optimized = !wanted.optimize || has(*wanted.optimize, binary.target);
      const bool is_wanted = !binary.executable || is_superbuild || (wanted.optimize && binary.optimized);
      if (is_wanted && is_file(binary.file) && is_within(binary.file, tree.directory) &&
          tree.find(binary.target) == nullptr)
        tree.binaries.push_back(binary);
    });
  }
  for (const auto& name : wanted.optimize.value_or(Strings{})) tree.select(name, wanted.optimize_at);
}

}  // namespace pgo
