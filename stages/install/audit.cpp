#include "stages/install/audit.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/util/machine.hpp"
#include "driver/workload/smoke_test.hpp"
#include "stages/install/static_libraries.hpp"

namespace pgo {
namespace {

struct Loading {
  ToolRun run;
  // By soname; "not found" where there is none.
  std::map<std::string, std::string> libraries = {};
  Strings complaints = {};
};

// Only the dynamic loader runs, and no code of the program.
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
    const auto facts = read_elf(file);
    if (!facts || facts->is_debug_file) continue;
    // Without a soname, a library goes by the name of its file.
    const std::string name = facts->soname.empty() ? file.filename().string() : facts->soname;
    if (!facts->soname.empty() || (name.starts_with("lib") && contains(name, ".so")))
      libraries[name] = file.parent_path().lexically_relative(staged.root);
  }
  return libraries;
}

// LD_LIBRARY_PATH for the staged tree's libraries, as if its root were `root`.
Environment library_path_for(const StagedTree& staged, const fs::path& root) {
  Strings directories;
  for (const auto& [soname, directory] : libraries_in(staged)) add_once(directories, resolve(root, directory));
  if (const auto inherited = environment_value("LD_LIBRARY_PATH")) directories.push_back(*inherited);
  return directories.empty() ? Environment{} : Environment{{"LD_LIBRARY_PATH", join(directories, ":")}};
}

// Finds a program that lacks a library or a symbol even when it is shown the tree's own libraries.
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

// Finds a file of BOLT's that no longer loads once GNU strip has been over a copy. Packagers strip what they ship.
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

// Warns of the programs in `prefix` that do not find the tree's libraries by themselves.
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

// The delivery of the prefix alone leaves files with absolute destinations behind.
Findings files_outside_the_prefix(const StagedTree& staged) {
  Strings outside;
  for (const auto& file : staged.files()) {
    if (!is_within(file, staged.root)) outside.push_back("/" / file.lexically_relative(staged.top));
  }
  if (outside.empty()) return {};
  return {
      warning(codes::foreign_file,
              fmt::format("the project installs files outside the prefix, which were left out: {}", join_some(outside)),
              "Make their destinations relative through project.defines, or give the install stage a \"destdir\".")};
}

Findings check_archives_link(const StagedTree& staged, Severity of_a_loss, const Workspace& workspace) {
  const auto linker = find_program("ld");
  const fs::path output = workspace.directory / "linked.o";
  if (!linker) return {};
  Findings findings;
  for (const auto& file : staged.files()) {
    if (!is_static_library(file)) continue;
    if (const std::string architecture = archive_architecture(file);
        !architecture.empty() && architecture != host_architecture())
      continue;
    // An archive without members is fine, and the linker would call it no input.
    if (fs::file_size(file) <= 8) continue;
    const ToolRun run = workspace.runner.inspect(
        "link-archive", {{*linker, "-r", "--allow-multiple-definition", "--whole-archive", file, "-o", output}});
    fs::remove(output);
    if (run.exit.ok()) continue;
    const bool has_bitcode = contains(read_file(file), "BC\xC0\xDE");
    findings.push_back(run.blame(make_finding(
        has_bitcode ? of_a_loss : Severity::warning, codes::broken_binary,
        fmt::format("the system's linker cannot link the installed {}", file.lexically_relative(staged.root).string()),
        "If it holds bitcode from a step of the project's own, build with \"lto\": \"off\".")));
  }
  return findings;
}

Findings find_work_paths(const StagedTree& staged, const Paths& directories) {
  Strings names;
  for (const auto& file : staged.files()) {
    const std::string content = read_file(file);
    if (std::ranges::any_of(directories, [&](const fs::path& directory) {
          return !is_within(staged.root, staged.top / directory.relative_path()) &&
                 contains(content, directory.string() + "/");
        }))
      names.push_back(file.lexically_relative(staged.root));
  }
  if (names.empty()) return {};
  return {warning(
      codes::install_differs,
      fmt::format("a path in the work directory is written into the installed {}", join_some(names)),
      "The project records its build directory. Make sure that nothing needs it once the work directory is gone.")};
}

Findings check_footprint(const StagedTree& staged, const DeliveryOptions& options, Json& statistics) {
  constexpr std::string_view glibc = "GLIBC_";
  uint64_t bytes = 0;
  std::string newest_glibc;
  fs::path needed_by;
  for (const auto& file : staged.files()) {
    bytes += fs::file_size(file);
    for (const auto& name : read_elf(file).value_or(ElfFacts{}).needed_versions) {
      const std::string version = name.starts_with(glibc) ? version_in(name.substr(glibc.size())).value_or("") : "";
      if (version.empty() || version_numbers(version) <= version_numbers(newest_glibc)) continue;
      newest_glibc = version;
      needed_by = file.lexically_relative(staged.root);
    }
  }
  statistics.set("size_bytes", bytes);
  if (!newest_glibc.empty()) statistics.set("glibc", newest_glibc);

  Findings findings;
  if (options.max_size && bytes > *options.max_size) {
    findings.push_back(error(codes::over_limit,
                             fmt::format("the tree takes {} bytes; max_size is {}", bytes, *options.max_size),
                             "Install less, or raise the limit. Nothing was replaced."));
  }
  if (!options.max_glibc.empty() && version_numbers(newest_glibc) > version_numbers(options.max_glibc)) {
    findings.push_back(
        error(codes::over_limit,
              fmt::format("{} needs glibc {}; max_glibc is {}", needed_by.string(), newest_glibc, options.max_glibc),
              "Build on an older system, or with --sysroot. Nothing was replaced."));
  }
  return findings;
}

}  // namespace

Findings audit(const DeliveryRequest& request, const StagedTree& staged, const Workspace& workspace, Json& statistics) {
  Findings findings = request.destdir.empty() ? files_outside_the_prefix(staged) : Findings{};
  append(findings, check_programs_load(staged, workspace.runner));
  append(findings, check_archives_link(staged, request.severity_of_a_loss(), workspace));
  if (!request.options.strip) append(findings, check_stripped_copies(staged, request.severity_of_a_loss(), workspace));
  append(findings, find_work_paths(staged, {workspace.directory.parent_path(), workspace.shared}));
  append(findings, check_footprint(staged, request.options, statistics));
  const TreeOrigin& origin = request.tree.origin;
  if (!origin.processor_flags.empty()) statistics.set("processor_flags", origin.processor_flags);
  if (!request.tree.binaries.empty() && !origin.build_directory.empty())
    statistics.set("compiler", compiler_of(request.tree));
  return findings;
}

Findings try_in_place(const DeliveryRequest& request, const StagedTree& staged, const Tree& installed,
                      const Workspace& workspace) {
  Findings findings = request.destdir.empty()
                          ? check_programs_find_libraries(staged, installed.directory, workspace.runner)
                          : Findings{};
  if (!request.smoke_test) return findings;
  // The workload may also need programs and data that were not installed.
  Tree subject = request.tree;
  for (auto& binary : subject.binaries) {
    if (const Binary* delivered = installed.find(binary.target)) binary.file = delivered->file;
  }
  if (has_passed_smoke_test(request.smoke_test->workload, subject, workspace)) return findings;
  const bool needs_help = !findings.empty() || !request.destdir.empty();
  smoke_test(*request.smoke_test, subject, workspace,
             needs_help ? library_path_for(staged, installed.directory) : Environment{});
  return findings;
}

}  // namespace pgo
