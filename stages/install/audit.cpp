#include "stages/install/audit.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/util/machine.hpp"
#include "stages/install/static_libraries.hpp"

namespace pgo {
namespace {

using Names = std::set<std::string>;

// "lacks a, b", "has c as well"
void describe_difference(const Names& ours, const Names& usual, std::string_view noun, Strings& differences) {
  Strings lacking;
  Strings added;
  std::ranges::set_difference(usual, ours, std::back_inserter(lacking));
  std::ranges::set_difference(ours, usual, std::back_inserter(added));
  if (!lacking.empty()) differences.push_back(fmt::format("lacks the {} {}", noun, join_some(lacking, 3)));
  if (!added.empty()) differences.push_back(fmt::format("has the {} {} as well", noun, join_some(added, 3)));
}

// Files under .build-id are left out, since their names differ in every build.
Names file_names(const StagedTree& staged) {
  Names names;
  for (const auto& entry : fs::recursive_directory_iterator(staged.top)) {
    if (!fs::is_directory(entry.symlink_status()) && !contains(entry.path().string(), "/.build-id/"))
      names.insert(entry.path().lexically_relative(staged.root));
  }
  return names;
}

// Weak symbols are inline functions and templates, of which every user has a copy.
Names exported_symbols(const fs::path& file, bool is_program) {
  Names names;
  for_each_symbol(
      file,
      [&](const ElfSymbol& symbol) {
        // A program exports a variable only for a copy relocation, which varies with the code, so those are skipped.
        if (!symbol.is_local && !symbol.is_weak && (symbol.is_function || !is_program)) names.emplace(symbol.name);
      },
      SymbolTable::exported);
  return names;
}

Names properties_of(const ElfFacts& facts) {
  Names names;
  for (const auto& [name, holds] : {std::pair{"RELRO", facts.has_relro},
                                    {"immediate binding", facts.binds_now},
                                    {"position independence", facts.position_independent},
                                    {"non-executable stack", !facts.executable_stack},
                                    {"debug information", facts.has_debug_info() || !facts.debug_link.empty()}}) {
    if (holds) names.insert(name);
  }
  if (!facts.soname.empty()) names.insert("soname " + facts.soname);
  return names;
}

Strings compare_binaries(const fs::path& file, const fs::path& reference, bool is_relinked_on_purpose) {
  const auto ours = read_elf(file);
  const auto usual = read_elf(reference);
  if (!ours || !usual || !usual->linked || usual->is_debug_file) return {};
  if (is_relinked_on_purpose && usual->has_interpreter) return {};
  Names properties = properties_of(*ours);
  // Extra debug information, such as AutoFDO's line tables, is harmless.
  if (!properties_of(*usual).contains("debug information")) properties.erase("debug information");
  Strings differences;
  describe_difference(properties, properties_of(*usual), "property", differences);
  describe_difference({ours->needed.begin(), ours->needed.end()}, {usual->needed.begin(), usual->needed.end()},
                      "needed library", differences);
  describe_difference(exported_symbols(file, usual->has_interpreter),
                      exported_symbols(reference, usual->has_interpreter), "exported symbol", differences);
  return differences;
}

}  // namespace

Findings compare_with_reference(const StagedTree& staged, const StagedTree& reference,
                                const std::string& reference_stage) {
  Findings findings;
  const auto report = [&](const std::string& subject, const Strings& differences) {
    if (differences.empty()) return;
    findings.push_back(warning(
        codes::install_differs,
        fmt::format("compared with the install of \"{}\", {} {}", reference_stage, subject, join(differences, "; it ")),
        "If the recipe gives the two builds different settings, that may be what you want. Otherwise "
        "an optimization did it: `pgo-driver plan` shows the flags of both stages."));
  };
  Strings differences;
  describe_difference(file_names(staged), file_names(reference), "file", differences);
  report("the installed tree", differences);
  for (const auto& file : staged.files()) {
    const fs::path name = file.lexically_relative(staged.root);
    report("the installed " + name.string(),
           compare_binaries(file, resolve(reference.root, name), staged.is_relinked_on_purpose));
  }
  return findings;
}

Findings check_archives_link(const StagedTree& staged, const Workspace& workspace) {
  const auto linker = find_program("ld");
  const fs::path output = workspace.directory / "linked.o";
  for (const auto& file : linker ? staged.files() : Paths{}) {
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
    return {run.blame(warning(
        codes::broken_binary,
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
