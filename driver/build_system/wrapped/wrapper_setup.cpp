#include "driver/build_system/wrapped/wrapper_setup.hpp"

#include "driver/build_system/isolation.hpp"
#include "driver/build_system/launcher.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/pattern.hpp"
#include "driver/util/process.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

// Such as cc, g++-12 and x86_64-linux-gnu-gcc. A cross compiler is left alone.
bool is_compiler_name(const std::string& name) {
  static const Pattern pattern(
      fmt::format(R"(^({}-linux-gnu-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-[0-9]+)?$)", host_architecture()));
  return pattern.is_in(name);
}

void write_script(const fs::path& file, const std::string& text) {
  append_file(file, "#!/bin/sh\n" + text);
  fs::permissions(file, fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add);
}

// The compiler that the project would get under this name or path.
Strings own_compiler(const std::string& name, const Environment& env) {
  const auto chosen = env.find(name == "cc" ? "CC" : (name == "c++" ? "CXX" : ""));
  Strings words = shell_split(chosen == env.end() ? name : chosen->second.value_or(name));
  const auto program = words.empty() ? std::nullopt : Command{words, env}.program();
  if (!program) return {};
  words[0] = *program;
  return words;
}

// Clang refuses old C of which GCC before 14 only warns, and an old configure script takes that for a missing feature.
// Turning each off and on makes it a plain warning. Unlike -Wno-error=, that still yields to a probe's own -Werror.
Strings leniency_of_own_compiler(const BuildSpec& spec) {
  if (spec.code.as_is || !spec.code.compiler().traits().has_llvm_back_end) return {};
  const TemporaryDirectory directory;
  const fs::path old_code = directory.path() / "old.c";
  append_file(old_code, "main() { exit(0); }\n");
  const Strings own = own_compiler("cc", own_compiler_settings());
  if (own.empty() || !query_program(concatenated({own, {"-fsyntax-only", old_code}}))) return {};
  Strings flags;
  for (const std::string name :
       {"implicit-int", "implicit-function-declaration", "int-conversion", "incompatible-pointer-types", "return-type"})
    append(flags, {"-Wno-" + name, "-W" + name});
  return flags;
}

// A compiler calls others by name: clang gives Ada and Fortran to gcc, and ccache looks for the real one on PATH. Those
// must be the real ones, or the two would call each other without end. So the wrapper takes itself off PATH, and if
// it is reached again all the same, it steps aside.
void write_wrapper(const std::string& file_name, const std::string& real, const Strings& first_flags,
                   const BuildSpec& spec, const Workspace& workspace) {
  const fs::path bin = workspace.directory / "bin";
  const bool is_cxx = contains(fs::path(real).filename().string(), "++");
  const Strings compiler = spec.code.as_is ? own_compiler(real, spec.env)
                                           : Strings{is_cxx ? workspace.toolchain->cxx() : workspace.toolchain->cc()};
  if (compiler.empty() || is_file(bin / file_name)) return;
  const Strings command = concatenated({{launcher_of(workspace), "wrap", WrapperSettings{workspace.directory}.file()},
                                        spec.launcher,
                                        compiler,
                                        {"--"},
                                        is_cxx ? Strings{} : first_flags});
  write_script(bin / file_name,
               fmt::format("if [ -n \"$PGO_DRIVER_IN_WRAPPER\" ]; then PATH={}; exec {} \"$@\"; fi\n"
                           "export PGO_DRIVER_IN_WRAPPER=1\nPATH=${{PATH#{}:}}\n{}exec {} \"$@\"\n",
                           shell_quote(spec.search_path()), shell_quote(real), shell_quote(bin.string()),
                           spec.launcher.empty() ? "" : "unset CCACHE_DISABLE\n", shell_join(command)));
}

// A later stage needs the symbols of what is built. The install strips again what the plain build has stripped.
void write_strip_wrapper(const BuildSpec& spec, const Workspace& workspace) {
  const auto real = Command{{"strip"}, {{"PATH", spec.search_path()}}}.program();
  if (!real || spec.code.as_is) return;
  // Every stage has one, so that configuring finds the same tools in each.
  if (!spec.code.needs_symbols()) {
    write_script(workspace.directory / "bin/strip", fmt::format("exec {} \"$@\"\n", shell_quote(real->string())));
    return;
  }
  write_script(workspace.directory / "bin/strip",
               fmt::format(R"sh(for word; do
  case $word in -o*) exec {0} "$@" ;; esac
  file=$word
done
case $(realpath -m -- "$file") in {1}/*) exit ;; esac
exec {0} "$@"
)sh",
                           shell_quote(real->string()),
                           shell_quote(fs::weakly_canonical(workspace.directory / "build").string())));
}

// It edits an object's machine code alone, and the link would take the code for LTO beside that.
void write_objcopy_wrappers(const BuildSpec& spec, const Workspace& workspace) {
  std::set<std::string> names{"objcopy", "llvm-objcopy"};
  for (const fs::path& program : glob_files("/usr/bin", "*-objcopy*")) names.insert(program.filename());
  for (const auto& name : names) {
    const auto real = Command{{name}, {{"PATH", spec.search_path()}}}.program();
    if (!real || spec.code.as_is) continue;
    write_script(workspace.directory / "bin" / name,
                 fmt::format("exec {} -R '.gnu.*lto_*' -R .llvm.lto \"$@\"\n", shell_quote(real->string())));
  }
}

void redirect_compiler_paths(const Strings& leniency, const BuildSpec& spec, const Workspace& workspace) {
  Json paths = Json::object();
  // As the value of a variable, or as the program of a command.
  static const Pattern path(R"((=[ \t"']*|^[ \t@-]*)(/[\w./+-]+))");
  for (const auto& entry : spec.copy->entries()) {
    const fs::path file =
        is_makefile(entry.name) && entry.type != SourceEntry::Type::link ? spec.copy->directory() / entry.name : "";
    if (!is_file(file)) continue;
    const std::string text = read_file(file);
    Strings lines;
    for (const auto line : split(text, '\n')) {
      std::string& edited = lines.emplace_back(line);
      const auto match = path.find(line);
      if (match.empty()) continue;
      const fs::path compiler = match[2];
      if (!is_compiler_name(compiler.filename()) || !is_program(compiler)) continue;
      const std::string name = replace_all(compiler.relative_path().string(), "/", "-");
      write_wrapper(name, compiler, leniency, spec, workspace);
      paths.set(name, compiler);
      edited.replace(static_cast<size_t>(match[2].data() - line.data()), compiler.native().size(), name);
    }
    if (join(lines, "\n") == text) continue;
    const auto time = fs::last_write_time(file);
    fs::resize_file(file, 0);
    append_file(file, join(lines, "\n"));
    fs::last_write_time(file, time);
  }
  write_file(redirections_file(workspace.directory), paths.dump());
}

}  // namespace

Environment install_wrapper(const BuildSpec& spec, const Workspace& workspace) {
  const fs::path bin = fresh_directory(workspace.directory / "bin");
  std::set<std::string> names{"cc", "c++", "gcc", "g++", "clang", "clang++"};
  for (const fs::path& program : glob_files("/usr/bin", "*[cg][c+l]*")) {
    if (is_compiler_name(program.filename())) names.insert(program.filename());
  }
  const Strings leniency = leniency_of_own_compiler(spec);
  for (const auto& name : names) write_wrapper(name, name, leniency, spec, workspace);
  redirect_compiler_paths(leniency, spec, workspace);
  write_strip_wrapper(spec, workspace);
  write_objcopy_wrappers(spec, workspace);

  Environment env = clean_environment();
  for (const char* name : {"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "AR", "NM", "RANLIB", "PGO_DRIVER_IN_WRAPPER"})
    env[name] = std::nullopt;
  overlay(env, spec.env);
  // CC and CXX hold bare names, since Make cannot quote a path. Some Makefiles also choose flags by that name.
  const CodeOptions& code = spec.code;
  for (const auto& [variable, usual, name] :
       {std::tuple{"CC", "cc", code.compiler().traits().c_name}, {"CXX", "c++", code.compiler().traits().cxx_name}}) {
    if (!code.as_is) env[variable] = shell_join(concatenated({{name}, options_in(variable, spec.env)}));
    if (code.as_is && env[variable]) env[variable] = usual;
  }
  // The system's tools cannot read this release's bitcode.
  for (const std::string name : {"ar", "nm", "ranlib"}) {
    if (code.as_is || !code.compiler().traits().has_llvm_back_end || !workspace.toolchain->find("llvm-" + name))
      continue;
    write_script(bin / name,
                 fmt::format("exec {} \"$@\"\n", shell_quote(workspace.toolchain->tool("llvm-" + name).string())));
    env["AR"] = "ar";
  }
  env["PATH"] = bin.string() + ":" + spec.search_path();
  // A ccache in front of the wrapper would not know of the stage's flags.
  env["CCACHE_DISABLE"] = "1";
  env["CMAKE_BUILD_PARALLEL_LEVEL"] = std::to_string(workspace.runner.jobs());
  // Discard the counts of instrumented code generators that run during the build, since they are not training.
  env["LLVM_PROFILE_FILE"] = "/dev/null";
  env["GCOV_PREFIX"] = workspace.directory / "generator-counts";
  return env;
}

WrapperSettings wrapper_settings(const BuildSpec& spec, const Workspace& workspace) {
  const CodeOptions& code = spec.code;
  return {workspace.directory, compile_launcher(code, workspace), link_launcher(code, workspace), plan_flags(code),
          identity_of_tools(spec, workspace) + workspace.directory.string(),
          // A rewritten tree's tests must find everything up to date.
          code.required.has(Need::test_programs)};
}

}  // namespace pgo
