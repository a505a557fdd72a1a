#include "driver/build_system/run_paths.hpp"

#include "driver/tools/cmake.hpp"

namespace pgo {
namespace {

// The loader looks in these by itself, and distributions forbid run paths to them.
bool is_system_directory(const fs::path& directory) {
  const bool is_multiarch = contains(directory.filename().string(), "-linux-");
  return has({"/lib", "/lib64", "/usr/lib", "/usr/lib64"},
             (is_multiarch ? directory.parent_path() : directory).string());
}

}  // namespace

std::string describe_run_paths(const cmake::Codemodel& project, const fs::path& prefix) {
  std::set<std::string> lines;
  for (const auto& [name, target] : project.targets) {
    if (target.type == cmake::Target::Type::other || target.destinations.empty()) continue;
    const fs::path home = resolve(prefix, target.destinations[0]);
    for (const auto& dependency : project.dependencies_of(name)) {
      const cmake::Target& library = project.targets.at(dependency);
      if (library.type != cmake::Target::Type::shared_library || library.destinations.empty()) continue;
      const fs::path directory = resolve(prefix, library.destinations[0]);
      if (is_system_directory(directory)) continue;
      lines.insert(fmt::format("_pgo_driver_need_run_path({} {} {})\n", cmake::quote(name), cmake::quote(home.string()),
                               cmake::quote(directory.string())));
    }
  }
  return join({lines.begin(), lines.end()}, "");
}

}  // namespace pgo
