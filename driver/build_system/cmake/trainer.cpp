#include "driver/build_system/cmake/trainer.hpp"

#include "driver/tools/cmake.hpp"
#include "driver/util/resources.hpp"

namespace pgo {

std::string add_trainer_scripts(const BuildSpec& spec, const fs::path& directory,
                                std::map<std::string, std::string>& scripts) {
  if (spec.trainer.empty()) return "";
  fs::path project = spec.trainer[0];
  if (!is_folder(project)) {
    project = directory / "trainer";
    Strings sources;
    for (const auto& file : spec.trainer) sources.push_back(cmake::quote(file.string()));
    scripts[project / "CMakeLists.txt"] = fmt::format(
        "cmake_minimum_required(VERSION 3.21)\nproject(pgo-trainer C CXX)\nadd_executable(pgo-trainer {})\n",
        join(sources, " "));
  }
  Strings targets = spec.targets.build;
  for (const auto& name : spec.targets.optimize.value_or(Strings{})) add_once(targets, name);
  const fs::path script = directory / "trainer.cmake";
  scripts[script] = fmt::format(
      "set(PGO_DRIVER_TRAINER_SOURCE {})\nset(PGO_DRIVER_TRAINER_BUILD {})\nset(PGO_DRIVER_TRAINED {} CACHE INTERNAL "
      "\"\")\n{}",
      cmake::quote(project.string()), trainer_directory, cmake::quote(join(targets, ";")),
      embedded_files().at("caches/trainer.cmake"));
  return fmt::format("set(PGO_DRIVER_TRAINER {} CACHE STRING \"\" FORCE)\n", cmake::quote(script.string()));
}

}  // namespace pgo
