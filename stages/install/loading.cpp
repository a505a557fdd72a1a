#include "stages/install/loading.hpp"

#include "driver/formats/elf.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

struct Loading {
  ToolRun run;
  // By soname; "not found" where there is none.
  std::map<std::string, std::string> libraries = {};
  Strings complaints = {};
};

Loading load(const fs::path& program, const Environment& env, Runner& runner) {
  Command command{{program}, env};
  overlay(command.env, {{"LD_TRACE_LOADED_OBJECTS", "1"}, {"LD_BIND_NOW", "1"}, {"LD_WARN", "1"}});
  Loading loading{runner.inspect("loader", command)};
  for_each_line(loading.run.log, [&](std::string_view line) {
    if (contains(line, " => "))
      loading.libraries[std::string(trim(line.substr(0, line.find(" => "))))] = between(line, " => ", " (0x");
    if (line.ends_with("not found") || contains(line, "' not found") || contains(line, "undefined symbol"))
      loading.complaints.emplace_back(trim(line.substr(0, line.find("\t("))));
  });
  if (!loading.run.exit.ok()) loading.complaints.push_back("it " + loading.run.exit.describe());
  return loading;
}

// Relative to the root. Only the GNU loader can be asked, and only for this machine's programs.
Paths programs_in(const StagedTree& staged) {
  Paths programs;
  for (const auto& file : staged.files()) {
    const auto facts = is_program(file) && is_within(file, staged.root) ? read_elf(file) : std::nullopt;
    if (facts && facts->has_interpreter && !facts->is_debug_file && facts->architecture == host_architecture() &&
        has(facts->needed, "libc.so.6"))
      programs.push_back(file.lexically_relative(staged.root));
  }
  return programs;
}

// The directory of each shared library, relative to the root, by soname.
std::map<std::string, fs::path> libraries_in(const StagedTree& staged) {
  std::map<std::string, fs::path> libraries;
  for (const auto& file : staged.files()) {
    if (const auto facts = read_elf(file); facts && !facts->soname.empty() && !facts->is_debug_file)
      libraries[facts->soname] = file.parent_path().lexically_relative(staged.root);
  }
  return libraries;
}

}  // namespace

Environment library_path_for(const StagedTree& staged, const fs::path& root) {
  Strings directories;
  for (const auto& [soname, directory] : libraries_in(staged)) add_once(directories, resolve(root, directory));
  if (const auto inherited = environment_value("LD_LIBRARY_PATH")) directories.push_back(*inherited);
  return directories.empty() ? Environment{} : Environment{{"LD_LIBRARY_PATH", join(directories, ":")}};
}

Findings check_programs_load(const StagedTree& staged, Runner& runner) {
  const Environment env = library_path_for(staged, staged.root);
  for (const auto& program : programs_in(staged)) {
    const Loading loading = load(staged.root / program, env, runner);
    if (loading.complaints.empty()) continue;
    return {loading.run.blame(
        error(codes::broken_binary,
              fmt::format("the installed {} would not start: {}", program.string(), join_some(loading.complaints, 3)),
              loading.run.exit.ok()
                  ? "If the library is the project's, install it too: check \"components\" and the install rules. If "
                    "it is another's, set CMAKE_INSTALL_RPATH_USE_LINK_PATH in project.defines. Nothing was replaced."
                  : "The loader refuses the file. Try another LLVM release with --llvm. Nothing was replaced."))};
  }
  return {};
}

Findings check_stripped_copies(const StagedTree& staged, Severity severity, const Workspace& workspace) {
  if (!find_program("strip")) return {};
  const fs::path copy = workspace.directory / "stripped-copy";
  const Environment env = library_path_for(staged, staged.root);
  for (const auto& file : staged.linked_files()) {
    const ElfFacts facts = require_elf(file);
    if (!facts.was_bolted() || facts.architecture != host_architecture()) continue;
    const ToolRun run = workspace.runner.inspect("strip-copy", {{"strip", "--strip-unneeded", file, "-o", copy}});
    const auto stripped = read_elf(copy);
    const bool is_whole =
        run.exit.ok() && stripped && stripped->segments.size() == facts.segments.size() &&
        std::ranges::equal(stripped->segments, facts.segments, {}, &ElfSegment::address, &ElfSegment::address) &&
        (!facts.has_interpreter || load(copy, env, workspace.runner).run.exit.ok());
    fs::remove(copy);
    if (is_whole) continue;
    return {run.blame(make_finding(
        severity, codes::broken_binary,
        fmt::format("the installed {} does not survive GNU strip", file.lexically_relative(staged.root).string()),
        "BOLT had no spare program header there, as with a prebuilt file or with -hugify. Set \"strip\": true, "
        "which uses llvm-strip, and let no other tool strip it."))};
  }
  return {};
}

Findings check_programs_find_libraries(const StagedTree& staged, const fs::path& prefix, Runner& runner) {
  const auto own = libraries_in(staged);
  if (own.empty()) return {};
  Strings programs;
  Strings astray;
  for (const auto& program : programs_in(staged)) {
    for (const auto& [soname, file] : load(prefix / program, {{"LD_LIBRARY_PATH", std::nullopt}}, runner).libraries) {
      if (!own.contains(soname) || is_within(fs::weakly_canonical(file), fs::weakly_canonical(prefix))) continue;
      add_once(programs, (prefix / program).string());
      add_once(astray, fmt::format("{} ({})", soname, file.starts_with('/') ? "it loads " + file : file));
    }
  }
  if (programs.empty()) return {};
  return {warning(
      codes::broken_binary, fmt::format("{} cannot find the installed {}", join_some(programs, 2), join_some(astray)),
      "The build has no run path: look for CMAKE_SKIP_RPATH, CMAKE_SKIP_INSTALL_RPATH or a CMAKE_INSTALL_PREFIX of "
      "/usr. Until then, use LD_LIBRARY_PATH.")};
}

}  // namespace pgo
