#include "driver/build_system/cmake/moved_binaries.hpp"

#include <algorithm>

#include "driver/build_system/isolation.hpp"

namespace pgo {

void link_moved_binaries(const fs::path& build, const BuildSpec& spec, const Workspace& workspace) {
  const std::string moved = read_if_exists(build / "CMakeFiles/pgo-driver-moved.txt");
  if (moved.empty()) return;
  std::string commands = read_file(build / "build.ninja");
  for (const char* scripts : {"**/CTestTestfile.cmake", "**/cmake_install.cmake"}) {
    for (const auto& script : glob_files(build, scripts, is_build_machinery)) commands += read_file(script);
  }
  const auto is_named = [&](const std::string& path) {
    return std::ranges::any_of(std::string_view(" \"\n"), [&](char end) { return contains(commands, path + end); });
  };
  for (const auto line : split_lines(moved)) {
    const auto fields = split(line, '\t');
    const fs::path file = fields.at(1);
    const fs::path usual = resolve(fields[0], file.filename());
    const bool is_installed_with_its_directory = is_named("DIRECTORY FILES \"" + usual.parent_path().string()) ||
                                                 is_named("DIRECTORY FILES \"" + (usual.parent_path() / "").string());
    if (!is_named(usual) && !is_named(" ./" + file.filename().string()) && !is_installed_with_its_directory) continue;
    if (spec.copy == nullptr) {
      write_file(request_for_a_copy(workspace.directory), "");
      fail(codes::unsuitable_binary, fmt::format("the project needs {} outside its build directory", usual.string()),
           "Set the project's output directory through project.defines.");
    }
    if (!is_within(usual, workspace.directory)) continue;
    fs::create_directories(usual.parent_path());
    fs::remove(usual);
    fs::create_symlink(file, usual);
  }
}

}  // namespace pgo
