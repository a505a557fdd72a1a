#include "driver/build_system/cmake/sub_builds.hpp"

#include <algorithm>

#include "driver/build_system/cmake/injection.hpp"
#include "driver/build_system/contents.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/util/resources.hpp"

namespace pgo {
namespace {

constexpr const char* toolchain_file_name = "sub-build.cmake";

}  // namespace

bool has_reached_sub_builds(const Workspace& workspace) { return is_file(workspace.directory / toolchain_file_name); }

void reach_sub_builds(const BuildSpec& spec, const Workspace& workspace, Environment& env) {
  constexpr const char* variable = "CMAKE_TOOLCHAIN_FILE";
  // In a cross build, some sub-builds are for the host, and nothing says which.
  if (spec.code.as_is || !spec.toolchain_file.empty() || spec.env.contains(variable)) return;
  const fs::path injection = workspace.directory / "sub-injection.cmake";
  const fs::path toolchain_file = workspace.directory / toolchain_file_name;
  write_if_changed(injection, injection_script(spec, workspace.directory / "inject.cmake", workspace));
  const Toolchain& toolchain = *workspace.toolchain;
  std::string script;
  for (const auto& [name, file] : {std::pair{"CC", toolchain.cc()},
                                   {"CXX", toolchain.cxx()},
                                   {"AR", toolchain.archiver()},
                                   {"RANLIB", toolchain.find(parts::indexer).value_or("")},
                                   {"INJECTION", injection}})
    script += fmt::format("set(PGO_DRIVER_{} {})\n", name, cmake::quote(file.string()));
  write_if_changed(toolchain_file, script.append(embedded_files().at("caches/sub-build.cmake")));
  env[variable] = toolchain_file;
}

void add_sub_builds(const TargetSpec& wanted, const fs::path& build, ProjectModel& project) {
  const auto is_program = [](const Target& target) {
    return target.type == Target::Type::executable && is_file(target.file);
  };
  // Where the project has programs of its own, those of its dependencies are only tools and tests.
  const bool is_superbuild = std::ranges::none_of(project.targets | std::views::values, is_program);
  for (const auto& list : glob_files(build, "**/pgo-driver-binaries.txt", is_build_machinery)) {
    std::ranges::move(read_compile_commands(list.parent_path()), std::back_inserter(project.compiles));
    for_each_line(list, [&](std::string_view line) {
      const auto fields = split(line, '\t');
      if (fields.size() != 3 || !is_file(fields[2]) || !is_within(fields[2], build)) return;
      Binary binary{std::string(fields[0]), fields[2], fields[1] == "EXECUTABLE"};
      binary.optimized = !wanted.optimize || has(*wanted.optimize, binary.target);
      if (!binary.executable || is_superbuild || (wanted.optimize && binary.optimized))
        project.more_binaries.push_back(binary);
    });
  }
}

}  // namespace pgo
