#include "driver/build_system/cmake/default_build.hpp"

#include <algorithm>

#include "driver/build_system/cmake/codemodel.hpp"
#include "driver/build_system/cmake/configure.hpp"
#include "driver/build_system/isolation.hpp"
#include "driver/compiler/proof.hpp"
#include "driver/project/project_model.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

// Packages, system headers and functions, and targets, each in a few words.
using Features = std::set<std::string>;

// Checks of compiler flags are left out: those are bound to differ.
bool is_system_check(const cmake::CacheEntry& entry) {
  return std::ranges::any_of(std::array{"Have include", "Have function", "Have symbol", "Have library"},
                             [&](const char* start) { return entry.help.starts_with(start); });
}

// With the project's default compiler, once for all builds. `look` is not called if that fails.
void configure_plainly(const BuildSpec& spec, const std::string& build_type, const Workspace& workspace,
                       const std::function<void(const fs::path& build)>& look) {
  BuildSpec plain{.source = spec.original_of(spec.source),
                  .caches = spec.caches,
                  .defines = spec.defines,
                  .env = spec.env,
                  .toolchain_file = spec.toolchain_file,
                  .code = {.as_is = true},
                  .build_type = build_type};
  plain.env.merge(own_compiler_settings());
  const std::string key =
      hash_text(Json(std::vector<Json>{plain.source, plain.caches, plain.defines, plain.env, build_type}).dump());
  const fs::path directory = workspace.shared / "default-builds" / key.substr(0, 16);
  const Descriptor lock = lock_file(directory / "lock", [&] { workspace.runner.progress().tick(); });
  // This configure is not part of the result, so it stays out of the journal.
  Runner runner(directory / "logs", workspace.runner.progress(), 1);
  succeeds([&] {
    const Workspace apart{directory, workspace.shared, nullptr, runner, workspace.hashes};
    run_isolated(plain, apart,
                 [&](const BuildSpec& isolated) { look(configure_build(isolated, apart).configuration.build); });
  });
}

Features features_of(const fs::path& build) {
  constexpr std::string_view found = "FIND_PACKAGE_MESSAGE_DETAILS_";
  Features features;
  for (const auto& [name, entry] : cmake::read_cache(build)) {
    if (name.starts_with(found) && !name.ends_with("_C") && !name.ends_with("_CXX"))
      features.insert("the package " + name.substr(found.size()));
    if (is_system_check(entry) && entry.value == "1")
      features.insert(fmt::format("the {} ({})", entry.help.substr(entry.help.find(' ') + 1), name));
  }
  for (const auto& [name, target] : cmake::read_codemodel(build).targets) {
    if (!target.destinations.empty()) features.insert("the target " + name);
  }
  return features;
}

}  // namespace

bool has_optimized_default(const BuildSpec& spec, const fs::path& build, const Workspace& workspace) {
  const auto sets_it = [](std::string_view line) {
    return contains(line, "CMAKE_BUILD_TYPE") && mentions(line, R"((set\s*\(\s*|CACHE\s+)\W?CMAKE_BUILD_TYPE)");
  };
  const auto sets_build_type = [&](const fs::path& file) {
    const bool is_the_projects =
        !is_within(file, build) && file.filename() != "injection.cmake" && !contains(file.string(), "/share/cmake");
    return is_the_projects && std::ranges::any_of(split_lines(read_if_exists(file)), sets_it);
  };
  if (spec.defines.contains("CMAKE_BUILD_TYPE") || std::ranges::none_of(cmake::read_list_files(build), sets_build_type))
    return false;
  bool is_optimized = false;
  configure_plainly(spec, "", workspace, [&](const fs::path& plain) {
    const std::string type = cmake::read_build_type(plain);
    const CompileCommands commands = read_compile_commands(plain);
    is_optimized = !type.empty() && !equals_but_for_case(type, "Debug") && type != "Release" && !commands.empty() &&
                   check_optimization_level(commands).empty();
  });
  return is_optimized;
}

Findings find_lost_features(const BuildSpec& spec, const fs::path& build, const Workspace& workspace) {
  if (!spec.is_delivered || spec.code.as_is || !spec.toolchain_file.empty()) return {};
  const Paths tools = default_tools(own_compiler_settings());
  if (std::error_code missing; tools.empty() || fs::equivalent(tools[0], workspace.toolchain->cc(), missing)) return {};
  Features usual;
  configure_plainly(spec, spec.build_type, workspace, [&](const fs::path& plain) { usual = features_of(plain); });
  Strings lost;
  std::ranges::set_difference(usual, features_of(build), std::back_inserter(lost));
  if (lost.empty()) return {};
  const bool is_openmp =
      std::ranges::any_of(lost, [](const auto& each) { return contains(each, "OpenMP") || contains(each, "omp.h"); });
  return {make_finding(
      spec.may_lose_features ? Severity::warning : Severity::error, codes::lost_feature,
      fmt::format("with its default compiler the project finds {}, and with {} it does not", join_some(lost),
                  to_string(workspace.toolchain->compiler())),
      is_openmp
          ? fmt::format("Install clang's OpenMP runtime (Debian, Ubuntu: apt install libomp-{}-dev), and run again.",
                        workspace.toolchain->major())
          : "Some headers and libraries come only with GCC, which the built-in \"auto\" then uses. To do without the "
            "feature, give the install stage the gate \"same_install\": false.")};
}

}  // namespace pgo
