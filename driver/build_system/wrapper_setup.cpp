#include "driver/build_system/wrapper_setup.hpp"

#include "driver/build_system/injection.hpp"
#include "driver/formats/elf.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

void write_script(const fs::path& file, const Strings& command) {
  write_if_changed(file, fmt::format("#!/bin/sh\nexec {} \"$@\"\n", shell_join(command)));
  fs::permissions(file, fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add);
}

// The compiler that the project would get under this name.
Strings own_compiler(const std::string& name, const Environment& env) {
  const auto chosen = env.find(name == "cc" ? "CC" : (name == "c++" ? "CXX" : ""));
  Strings words = shell_split(chosen == env.end() ? name : chosen->second.value_or(name));
  const auto program = words.empty() ? std::nullopt : Command{words}.program();
  if (!program) return {};
  words[0] = *program;
  return words;
}

std::string name_for(const fs::path& file, bool is_library, const Strings& wanted, const cmake::Codemodel& programs) {
  std::string name = file.filename();
  std::string stem = name.substr(0, name.find(".so"));
  if (!is_library) return name;
  for (const std::string& alias : {name, stem + ".so", stem + ".la", stem.starts_with("lib") ? stem.substr(3) : stem}) {
    if (has(wanted, alias) && !programs.targets.contains(alias)) return alias;
  }
  return stem;
}

}  // namespace

Environment install_wrapper(const BuildSpec& spec, const Workspace& workspace) {
  install_launcher(workspace);
  const fs::path bin = workspace.directory / "bin";
  const CodeOptions& code = spec.code;
  Environment env = cmake::clean_environment();
  for (const char* name : {"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "AR", "NM", "RANLIB", wrapper_variable})
    env[name] = std::nullopt;
  overlay(env, spec.env);
  const std::string triple = host_architecture() + "-linux-gnu-";
  for (const std::string name : {"cc", "gcc", "clang", "c++", "g++", "clang++"}) {
    const Strings compiler = code.as_is
                                 ? own_compiler(name, spec.env)
                                 : Strings{workspace.toolchain->tool(name.ends_with("++") ? "clang++" : "clang")};
    if (compiler.empty()) continue;
    Strings command{launcher_of(workspace), "wrap"};
    append(command, spec.launcher);
    append(command, compiler);
    command.emplace_back("--");
    write_script(bin / name, command);
    if (name.starts_with('g')) write_script(bin / (triple + name), command);
  }
  // CC and CXX hold bare names, since Make cannot quote a path. Some Makefiles also choose flags by that name.
  const bool is_clang = !code.as_is && !code.is_gcc;
  if (!code.as_is || env["CC"]) env["CC"] = code.as_is ? "cc" : code.compiler().c_name();
  if (!code.as_is || env["CXX"]) env["CXX"] = code.as_is ? "c++" : code.compiler().cxx_name();
  // The system's tools cannot read this release's bitcode.
  for (const std::string name : {"ar", "nm", "ranlib"}) {
    if (is_clang && workspace.toolchain->find("llvm-" + name))
      write_script(bin / name, {workspace.toolchain->tool("llvm-" + name)});
    else
      fs::remove(bin / name);
  }
  if (is_clang) env["AR"] = "ar";
  env["PATH"] = bin.string() + ":" + (env.contains("PATH") ? env["PATH"] : environment_value("PATH")).value_or("");
  // Discard the counts of instrumented code generators that run during the build, since they are not training.
  env["LLVM_PROFILE_FILE"] = "/dev/null";
  env["GCOV_PREFIX"] = workspace.directory / "generator-counts";
  return env;
}

WrapperSettings wrapper_settings(const CodeOptions& code, const Workspace& workspace) {
  WrapperSettings settings{workspace.directory / "build", workspace.directory / "commands.jsonl",
                           compile_launcher(code, workspace), link_launcher(code, workspace)};
  if (code.as_is) return settings;
  const InjectedFlags flags = derive_flags(code);
  for (const auto& flag : flags) {
    if (flag.unless != InjectedFlag::Unless::never) append(settings.yielding_flags, flag.arguments);
  }
  settings.compile_flags = arguments_for(flags, InjectedFlag::Step::compile);
  settings.link_flags = arguments_for(flags, InjectedFlag::Step::link);
  // A Makefile often gives its compile flags to the link too.
  append(settings.link_flags, code.compiler().flags_to_allow_unused());
  settings.program_flags = code.program_flags;
  settings.program_link_flags = code.program_link_flags;
  settings.programs = code.programs;
  return settings;
}

WrapperLog::WrapperLog(const fs::path& file) {
  std::map<fs::path, Json> latest;
  const std::string text = read_tail(file, SIZE_MAX);
  for (const auto line : split_lines(text)) {
    // A build that was killed may have left half a line.
    if (!line.starts_with("{\"directory\"") || !line.ends_with("]}")) continue;
    Json entry = parse_json(std::string(line)).value;
    const fs::path output = entry["output"].text();
    latest[output] = std::move(entry);
  }
  for (const auto& [output, entry] : latest) {
    if (!is_file(output)) continue;
    directories_[output] = entry["directory"].text();
    if (entry["file"].text().empty())
      links[output] = entry["arguments"].texts();
    else
      compiles.push_back({entry["file"].text(), output, entry["arguments"].texts()});
  }
}

cmake::Codemodel WrapperLog::project(const Strings& wanted) const {
  using Type = cmake::Target::Type;
  cmake::Codemodel project;
  std::map<std::string, std::string> by_soname;
  for (const bool libraries : {false, true}) {
    for (const auto& [file, arguments] : links) {
      const auto facts = read_elf(file);
      // libtool links a second copy of a program when its script is first run.
      if (!facts || !facts->linked || has(arguments, "-shared") != libraries ||
          file.filename().string().starts_with("lt-"))
        continue;
      const std::string name = name_for(file, libraries, wanted, project);
      if (project.targets.contains(name)) continue;
      cmake::Target& target = project.targets[name];
      target.name = name;
      target.type = libraries ? Type::shared_library : Type::executable;
      target.file = file;
      target.link_flags = arguments;
      target.dependencies = facts->needed;
      if (libraries) by_soname[facts->soname.empty() ? file.filename().string() : facts->soname] = name;
    }
  }
  for (auto& [name, target] : project.targets) {
    for (const fs::path needed : std::exchange(target.dependencies, {})) {
      if (by_soname.contains(needed.filename())) target.dependencies.push_back(by_soname.at(needed.filename()));
    }
  }
  return project;
}

void WrapperLog::write_compile_database(const fs::path& build) const {
  Json entries = Json::array();
  for (const auto& command : compiles)
    entries.push(Json::object({{"directory", directories_.at(command.object)},
                               {"file", command.source},
                               {"command", shell_join(command.arguments)}}));
  write_if_changed(build / "compile_commands.json", entries.dump(1));
}

}  // namespace pgo
