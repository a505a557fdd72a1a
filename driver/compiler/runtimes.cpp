#include "driver/compiler/runtimes.hpp"

#include "driver/formats/elf.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/pattern.hpp"
#include "driver/util/process.hpp"
#include "driver/util/resources.hpp"

namespace pgo {

namespace {

// The flags that an object needs in order to be linked with the project's.
Strings target_flags(const CompileCommands& commands) {
  // One object without these marks would take them from the whole program, and a wrapped build shows no commands yet.
  if (commands.empty() && host_architecture() == "x86_64") return {"-fcf-protection"};
  if (commands.empty() && host_architecture() == "aarch64") return {"-mbranch-protection=standard"};
  if (commands.empty()) return {};
  static const Pattern chooses_target(
      "^(--target=|--sysroot=|--gcc-toolchain=|-m32|-mx32|-march=|-mabi=|-mfloat-abi=|-fcf-protection|"
      "-mbranch-protection=)");
  Strings flags = commands[0].arguments;
  std::erase_if(flags, [](const std::string& flag) { return !chooses_target.is_in(flag); });
  return flags;
}

void build_runtime(const std::string& name, const CompileCommands& commands, const CodeOptions& code,
                   const Workspace& workspace) {
  // The source is kept beside the object, where `export` finds it.
  const fs::path source = code.object_of(name).replace_extension(".c");
  write_if_changed(source, embedded_files().at("caches/" + name));
  Command command{{workspace.toolchain->cc(), "-O2", "-fPIC", "-w", "-c", source, "-o", code.object_of(name)}};
  append(command.argv, target_flags(commands));
  workspace.runner.require(fs::path(name).stem().string(), command);
}

}  // namespace

void build_runtimes(const CompileCommands& commands, const CodeOptions& code, const Workspace& workspace) {
  if (code.instrument) build_runtime(code.compiler().traits().counter_runtime, commands, code, workspace);
  if (code.required.has(Need::relocations) && !code.as_is)
    build_runtime(spare_header_source, commands, code, workspace);
  for (const auto& source : code.program_helpers) build_runtime(source, commands, code, workspace);
}

Findings check_profile_runtime(const CompileCommands& commands, const CodeOptions& code, const Toolchain& toolchain) {
  if (!code.instrument || commands.empty()) return {};
  std::string target;
  for (const auto& word : commands[0].arguments) {
    if (word.starts_with("--target=")) target = word;
  }
  if (target.empty() && code.profile_runtime.empty()) return {};
  const std::string architecture = target.empty() ? host_architecture() : std::string(between(target, "=", "-"));
  const std::string fix =
      fmt::format("Unpack the {} build of {}, and name its libclang_rt.profile archive in project.profile_runtime.",
                  architecture, toolchain.package_of(parts::profile_runtime));
  if (code.profile_runtime.empty()) {
    const std::string builtins(
        trim(query_program({toolchain.cc(), target, "-rtlib=compiler-rt", "-print-libgcc-file-name"}).value_or("")));
    if (builtins.empty() || is_file(replace_all(builtins, "libclang_rt.builtins", "libclang_rt.profile"))) return {};
    return {error(codes::missing_tool,
                  fmt::format("LLVM {} has no profile runtime for {}", toolchain.version(), architecture), fix)};
  }
  const std::string found = archive_architecture(code.profile_runtime);
  // If the driver has no name for the architecture, the check is left to the linker.
  if (found == architecture || found.starts_with("ELF machine")) return {};
  return {error(codes::missing_tool,
                fmt::format("the profile runtime {} is {}, and the build is for {}", code.profile_runtime,
                            found.empty() ? "no archive of objects" : "for " + found, architecture),
                fix)};
}

}  // namespace pgo
