#include "driver/build_system/cmake/default_build.hpp"

#include <algorithm>

#include "driver/build_system/cmake/codemodel.hpp"
#include "driver/build_system/cmake/configure.hpp"
#include "driver/build_system/isolation.hpp"
#include "driver/project/project_model.hpp"

namespace pgo {
namespace {

// Checks of compiler flags are left out: those are bound to differ.
bool is_system_check(const cmake::CacheEntry& entry) {
  return std::ranges::any_of(std::array{"Have include", "Have function", "Have symbol", "Have library"},
                             [&](const char* start) { return entry.help.starts_with(start); });
}

}  // namespace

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

Features default_features(const BuildSpec& spec, const Workspace& workspace) {
  BuildSpec plain{.source = spec.original_of(spec.source),
                  .caches = spec.caches,
                  .defines = spec.defines,
                  .env = spec.env,
                  .code = {.as_is = true}};
  const std::string key =
      hash_text(Json(std::vector<Json>{plain.source, plain.caches, plain.defines, plain.env}).dump());
  const fs::path directory = workspace.shared / "default-builds" / key.substr(0, 16);
  const Descriptor lock = lock_file(directory / "lock", [&] { workspace.runner.progress().tick(); });
  // This configure is not part of the result, so it stays out of the journal.
  Runner runner(directory / "logs", workspace.runner.progress(), 1);
  Features features;
  succeeds([&] {
    const Workspace apart{directory, workspace.shared, nullptr, runner, workspace.hashes};
    run_isolated(plain, apart, [&](const BuildSpec& isolated) {
      features = features_of(configure_build(isolated, apart).configuration.build);
    });
  });
  return features;
}

Findings compare_features(const Features& usual, const Features& ours, const Toolchain& toolchain) {
  Strings lost;
  std::ranges::set_difference(usual, ours, std::back_inserter(lost));
  if (lost.empty()) return {};
  const bool is_openmp =
      std::ranges::any_of(lost, [](const auto& each) { return contains(each, "OpenMP") || contains(each, "omp.h"); });
  return {warning(
      codes::lost_feature,
      fmt::format("with its default compiler the project finds {}, and with {} it does not", join_some(lost),
                  to_string(toolchain.compiler())),
      is_openmp
          ? fmt::format("Install clang's OpenMP runtime (Debian, Ubuntu: apt install libomp-{}-dev), and run again.",
                        toolchain.major())
          : "If you need that, see in the stage's logs/configure.log why it was not found. Some headers and libraries "
            "come only with GCC.")};
}

}  // namespace pgo
