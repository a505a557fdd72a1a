#include "stages/install/audit.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/util/machine.hpp"
#include "stages/install/static_libraries.hpp"

namespace pgo {

Findings check_archives_link(const StagedTree& staged, Severity of_a_loss, const Workspace& workspace) {
  const auto linker = find_program("ld");
  const fs::path output = workspace.directory / "linked.o";
  if (!linker) return {};
  for (const auto& file : staged.files()) {
    if (!is_static_library(file)) continue;
    if (const std::string architecture = archive_architecture(file);
        !architecture.empty() && architecture != host_architecture())
      continue;
    // An archive without members is fine, and the linker would call it no input.
    if (fs::file_size(file) <= 8) continue;
    const ToolRun run = workspace.runner.inspect(
        "link-archive",
        {{linker.value_or(""), "-r", "--allow-multiple-definition", "--whole-archive", file, "-o", output}});
    fs::remove(output);
    if (run.exit.ok()) continue;
    const bool has_bitcode = contains(read_file(file), "BC\xC0\xDE");
    return {run.blame(make_finding(
        has_bitcode ? of_a_loss : Severity::warning, codes::broken_binary,
        fmt::format("the system's linker cannot link the installed {}", file.lexically_relative(staged.root).string()),
        "If it holds bitcode from a step of the project's own, build with \"lto\": \"off\"."))};
  }
  return {};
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

Footprint footprint_of(const StagedTree& staged) {
  constexpr std::string_view glibc = "GLIBC_";
  Footprint footprint;
  for (const auto& file : staged.files()) {
    footprint.bytes += fs::file_size(file);
    for (const auto& name : read_elf(file).value_or(ElfFacts{}).needed_versions) {
      const std::string version = name.starts_with(glibc) ? version_in(name.substr(glibc.size())).value_or("") : "";
      if (!version.empty() && version_numbers(version) > version_numbers(footprint.glibc))
        footprint = {footprint.bytes, version, file.lexically_relative(staged.root)};
    }
  }
  return footprint;
}

Findings check_limits(const Footprint& footprint, const InstallLimits& limits) {
  Findings findings;
  if (limits.bytes && footprint.bytes > *limits.bytes) {
    findings.push_back(error(codes::over_limit,
                             fmt::format("the tree takes {} bytes; max_size is {}", footprint.bytes, *limits.bytes),
                             "Install less, or raise the limit. Nothing was replaced."));
  }
  if (!limits.glibc.empty() && version_numbers(footprint.glibc) > version_numbers(limits.glibc)) {
    findings.push_back(error(codes::over_limit,
                             fmt::format("{} needs glibc {}; max_glibc is {}", footprint.glibc_needed_by.string(),
                                         footprint.glibc, limits.glibc),
                             "Build on an older system, or with --sysroot. Nothing was replaced."));
  }
  return findings;
}

}  // namespace pgo
