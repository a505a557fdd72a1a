#include "stages/build/configure.hpp"

#include <algorithm>

#include "driver/util/resources.hpp"
#include "driver/util/shell.hpp"
#include "stages/build/sharing.hpp"

namespace pgo {
namespace {

std::string set_in_cache(std::string_view name, const Strings& values) {
  return fmt::format("set({} {} CACHE STRING \"\" FORCE)\n", name, cmake::quote(join(values, ";")));
}

// A cross toolchain file names its own compiler; the target and the sysroot are what is wanted from it.
std::string wrap_toolchain_file(const fs::path& file, const cmake::Configuration& configuration) {
  std::string script = fmt::format("include({})\n", cmake::quote(file.string()));
  for (const char* name : {"CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_AR", "CMAKE_RANLIB"}) {
    const auto value = configuration.defines.find(name);
    if (value != configuration.defines.end()) script += fmt::format("set({} {})\n", name, cmake::quote(value->second));
  }
  return script;
}

}  // namespace

Configurer::Configurer(const Context& context, const Project& project, const BuildSettings& settings)
    : context_(context), settings_(settings), configuration_{project.source.path(), context.directory / "build"} {
  const Resolver resolver = context.resolver(configuration_.source);
  configuration_.last_cache = context.directory / "injection.cmake";
  for (const auto& [name, value] : expand_environment(project.defines, resolver)) {
    if (value) configuration_.defines[name] = *value;
  }
  if (!project.emulator.empty()) configuration_.defines["CMAKE_CROSSCOMPILING_EMULATOR"] = join(project.emulator, ";");
  for (const char* variable : {"CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER"}) {
    if (!project.launcher.empty()) configuration_.defines[variable] = join(project.launcher, ";");
  }
  configuration_.use_toolchain(*context.toolchain);
  for (const auto& cache : project.caches) {
    const fs::path& file = configuration_.caches.emplace_back(cache.path(resolver));
    identity_[file] = context.hashes.of(file);
  }
  if (project.toolchain_file) {
    const fs::path file = project.toolchain_file->path(resolver);
    identity_[file] = context.hashes.of(file);
    toolchain_script_ = wrap_toolchain_file(file, configuration_);
    configuration_.defines["CMAKE_TOOLCHAIN_FILE"] = context.directory / "toolchain.cmake";
  }

  const Environment own = expand_environment(project.env, resolver);
  configuration_.env = cmake::clean_environment();
  overlay(configuration_.env, own);
  // An instrumented code generator that runs during the build is no training.
  configuration_.env["LLVM_PROFILE_FILE"] = "/dev/null";
  std::string& environment = identity_["the environment"] = cmake::inherited_search_paths();
  for (const auto& [name, value] : own) environment += name + (value ? "=" + *value : "") + "\n";

  identity_["the configuration"] = shell_join(configuration_.command().argv);
  for (const char* part : {"clang", "ld.lld"})
    identity_["the toolchain"] += context.toolchain->identity(part, context.hashes);
}

std::string Configurer::injection_script() const {
  const auto flags = derive_flags(settings_);
  const auto options = [&](InjectedFlag::Step step) {
    const Strings arguments = arguments_for(flags, step);
    return arguments.empty() ? Strings{} : Strings{cmake::option_group(arguments)};
  };
  const auto yielding = [&](InjectedFlag::Unless unless) {
    const auto flag = std::ranges::find(flags, unless, &InjectedFlag::unless);
    return flag == flags.end() ? Strings{} : Strings{cmake::option_group(flag->arguments)};
  };
  Strings compile;
  if (const auto kind = settings_.profile_kind)
    compile.push_back(fmt::format("--list={}", to_string(kind == ProfileKind::cs ? ProfileKind::ir : *kind)));
  if (settings_.shares_front_end) {
    append(compile, {"--share=" + front_end_directory(context_.work).string(),
                     "--toolchain=" + hash_text(identity_.at("the toolchain")).substr(0, 16)});
  }
  if (!compile.empty()) {
    compile.insert(compile.begin(), {launcher(), "compile", "--bin=" + context_.toolchain->bin().string()});
    compile.emplace_back("--");
  }
  Strings link;
  if (settings_.needs_symbols()) link.emplace_back("--keep-symbols");
  if (settings_.needs.contains(Need::build_id)) link.emplace_back("--keep-build-id");
  if (!link.empty()) {
    link.insert(link.begin(), {launcher(), "link"});
    link.emplace_back("--");
  }
  const std::string injector = context_.directory / "inject.cmake";
  return fmt::format(
      "# Written by pgo-driver, and read after the recipe's own defines and caches.\n"
      "set(CMAKE_BUILD_TYPE Release CACHE STRING \"\")\n"
      "if(NOT CMAKE_PROJECT_INCLUDE STREQUAL {})\n"
      "  set(PGO_DRIVER_USER_INCLUDE \"${{CMAKE_PROJECT_INCLUDE}}\" CACHE STRING \"\" FORCE)\n"
      "endif()\n{}{}{}{}{}{}{}",
      cmake::quote(injector), set_in_cache("CMAKE_PROJECT_INCLUDE", {injector}),
      set_in_cache("PGO_DRIVER_COMPILE_OPTIONS", options(InjectedFlag::Step::compile)),
      set_in_cache("PGO_DRIVER_DEBUG_OPTION", yielding(InjectedFlag::Unless::debug_info)),
      set_in_cache("PGO_DRIVER_PREFIX_OPTION", yielding(InjectedFlag::Unless::prefix_map)),
      set_in_cache("PGO_DRIVER_LINK_OPTIONS", options(InjectedFlag::Step::link)),
      set_in_cache("PGO_DRIVER_COMPILER_LAUNCHER", compile), set_in_cache("PGO_DRIVER_LINKER_LAUNCHER", link));
}

void Configurer::fingerprint(Fingerprint& fingerprint) const {
  for (const auto& [label, value] : identity_) fingerprint.add(label, value);
  // A new profile is told by its own stage's name.
  fingerprint.add("the flags", replace_all(injection_script(), settings_.profile, ""));
}

bool Configurer::configure() const {
  // A copy, so that the commands stay the same, and nothing is rebuilt, when the driver moves or is upgraded.
  if (const std::string helper = read_file(find_helper("pgo-launcher").value_or("pgo-launcher"));
      !is_program(launcher()) || read_file(launcher()) != helper) {
    const fs::path copy = context_.directory / "pgo-launcher";
    write_file(copy, helper);
    fs::permissions(copy, fs::perms::owner_exec, fs::perm_options::add);
    fs::create_directories(launcher().parent_path());
    fs::rename(copy, launcher());
  }

  std::string identity;
  for (const auto& [label, value] : identity_) identity += label + value;
  const std::string script = injection_script();
  const std::string_view injector = resources().at("caches/inject.cmake");
  const std::string wanted = hash_text(identity) + hash_text(script + std::string(injector));

  const fs::path stamp = context_.directory / "configured";
  const std::string present = is_file(configuration_.build / "build.ninja") ? read_tail(stamp, wanted.size()) : "";
  context_.runner.journal(configuration_.command().to_shell());
  if (present == wanted) return false;
  fs::remove(stamp);
  if (!present.starts_with(hash_text(identity))) fresh_directory(configuration_.build);
  write_if_changed(context_.directory / "inject.cmake", injector);
  write_if_changed(configuration_.last_cache, script);
  if (!toolchain_script_.empty()) write_if_changed(context_.directory / "toolchain.cmake", toolchain_script_);
  cmake::configure(context_.runner, configuration_);
  // A check that failed for lack of space would stay failed in CMake's cache.
  if (const auto full = full_disk(context_.directory)) throw Failure(*full);
  write_file(stamp, wanted);
  return true;
}

}  // namespace pgo
