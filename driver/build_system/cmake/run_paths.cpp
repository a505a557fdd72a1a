#include "driver/build_system/cmake/run_paths.hpp"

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

std::string describe_run_paths(const ProjectModel& project, const fs::path& prefix) {
  std::set<std::string> lines;
  for (const auto& [name, target] : project.targets) {
    if (target.type == Target::Type::other || target.destinations.empty()) continue;
    const fs::path home = resolve(prefix, target.destinations[0]);
    for (const auto& dependency : project.dependencies_of(name)) {
      const Target& library = project.targets.at(dependency);
      if (library.type != Target::Type::shared_library || library.destinations.empty()) continue;
      const fs::path directory = resolve(prefix, library.destinations[0]);
      if (is_system_directory(directory)) continue;
      lines.insert(fmt::format("_pgo_driver_need_run_path({} {} {})\n", cmake::quote(name), cmake::quote(home.string()),
                               cmake::quote(directory.string())));
    }
  }
  return join({lines.begin(), lines.end()}, "");
}

std::string describe_link_languages(const ProjectModel& project) {
  std::string script;
  for (const auto& [name, target] : project.targets) {
    if (target.type == Target::Type::other) continue;
    std::set<std::string> sources = target.sources;
    for (const auto& part : project.dependencies_of(name)) {
      if (const Target& library = project.targets.at(part); library.is_linked_in)
        sources.insert(library.sources.begin(), library.sources.end());
    }
    const auto is_fortran = [](const fs::path& file) {
      return file.extension().string().starts_with(".f") || file.extension().string().starts_with(".F");
    };
    const auto is_cxx = [](const fs::path& file) { return is_c_family_source(file) && file.extension() != ".c"; };
    if (std::ranges::any_of(sources, is_fortran) && std::ranges::any_of(sources, is_c_family_source))
      script += fmt::format("_pgo_driver_link_as({} {})\n", cmake::quote(name),
                            std::ranges::any_of(sources, is_cxx) ? "CXX" : "C");
  }
  return script;
}

}  // namespace pgo
