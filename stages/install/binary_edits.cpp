#include "stages/install/binary_edits.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/tools/log_excerpt.hpp"
#include "driver/tools/objcopy.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/smoke_test.hpp"

namespace pgo {
namespace {

constexpr const char* keep_bolt_mark = "--keep-section=.note.bolt_info";

void write_debug_file(const fs::path& binary, const fs::path& debug_file, const Workspace& workspace) {
  objcopy({"--only-keep-debug"}, binary, debug_file, workspace);
  fs::permissions(debug_file, fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                  fs::perm_options::remove);
}

// A debugger looks for a file under .build-id by its program's id, which BOLT has changed.
void follow_build_id(const fs::path& debug_file, const std::string& old_id) {
  if (debug_file.filename() != old_id.substr(2) + ".debug") return;
  fs::rename(debug_file, debug_file.parent_path() / (require_elf(debug_file).build_id.substr(2) + ".debug"));
}

Paths dwo_names(const fs::path& binary, const Workspace& workspace) {
  const ToolRun run = workspace.runner.inspect(
      "dwo-names", {{require_tool("llvm-dwarfdump", workspace), "--debug-info", "--recurse-depth=0", binary}});
  require_success(run);
  Paths names;
  std::string directory;
  std::string name;
  for_each_line(run.log, [&](std::string_view line) {
    if (contains(line, "DW_AT_comp_dir")) directory = between(line, "(\"", "\")");
    if (contains(line, "dwo_name")) name = between(line, "(\"", "\")");
    if (!directory.empty() && !name.empty())
      names.push_back(fs::path(std::exchange(directory, "")) / std::exchange(name, ""));
  });
  return names;
}

void replace_program(const fs::path& installed, const fs::path& rewritten, const Paths& siblings,
                     const Workspace& workspace) {
  const ElfFacts form = require_elf(installed);
  if (form.has_payload)
    fail(codes::install_differs,
         fmt::format("the project appends data to {}, which BOLT's file lacks", installed.filename().string()),
         "Install a stage without BOLT.");
  const fs::perms permissions = fs::status(installed).permissions();
  fs::remove(installed);
  fs::copy_file(rewritten, installed);
  workspace.runner.journal(shell_join({"cp", rewritten, installed}));
  // CMake has changed the installed file's run path, and the rewritten one still has that of the build tree.
  if (require_elf(installed).run_path != form.run_path) set_run_path(installed, form.run_path, workspace.runner);

  Strings options;
  if (!form.has_symbols()) options = {"--strip-all", keep_bolt_mark};
  if (form.has_symbols() && !form.has_debug_info() && require_elf(rewritten).has_debug_info())
    options = {"--strip-debug"};
  if (!form.debug_link.empty() && require_elf(rewritten).has_debug_info()) {
    // The link holds a checksum. A debug file that the project does not install stays with the stage.
    const auto sibling = std::ranges::find(siblings, fs::path(form.debug_link), &fs::path::filename);
    const fs::path debug_file =
        sibling != siblings.end() && *sibling != installed ? *sibling : workspace.directory / "debug" / form.debug_link;
    if (!is_file(debug_file)) write_debug_file(rewritten, debug_file, workspace);
    options.push_back("--add-gnu-debuglink=" + debug_file.string());
  }
  if (!options.empty()) objcopy(options, installed, installed, workspace);
  fs::permissions(installed, permissions);
  check_edited_binary(rewritten, installed);
}

// Copies each binary's split DWARF to where debuggers look for it. One .dwp file would be tidier, but crashes gdb 13.
void add_dwo_files(const Tree& tree, const StagedTree& staged, const Workspace& workspace) {
  for (const auto& binary : staged.binaries) {
    const fs::path& made = tree.select(binary.target).file;
    const ElfFacts facts = require_elf(made);
    if (!facts.has_debug_info()) continue;
    // The binary names its .dwo files from where the compiler ran, or BOLT.
    const fs::path base = facts.was_bolted() ? tree.directory.parent_path() : tree.origin.build_directory;
    for (const auto& name : dwo_names(made, workspace)) {
      const fs::path copy = resolve(staged.root / binary.file.parent_path(), name);
      if (!is_within(copy, staged.top) || !is_file(base / name)) continue;
      fs::create_directories(copy.parent_path());
      fs::copy_file(base / name, copy, fs::copy_options::overwrite_existing);
      workspace.runner.journal(shell_join({"install", "-D", "-m", "644", base / name, copy}));
    }
  }
}

// Moves each file's debug information into NAME.debug beside it. Returns how many had any.
size_t split_debug_info(StagedTree& staged, const Workspace& workspace) {
  size_t count = 0;
  for (const auto& file : staged.linked_files()) {
    const ElfFacts facts = require_elf(file);
    count += facts.has_debug_info() || !facts.debug_link.empty() ? 1 : 0;
    if (!facts.has_debug_info() || !facts.debug_link.empty()) continue;
    const fs::path debug_file = file.string() + ".debug";
    write_debug_file(file, debug_file, workspace);
    objcopy({"--strip-debug", "--add-gnu-debuglink=" + debug_file.string()}, file, file, workspace);
    staged.changed.insert({file.lexically_relative(staged.root), debug_file.lexically_relative(staged.root)});
  }
  return count;
}

void strip_binary(StagedTree& staged, const fs::path& file, const Workspace& workspace) {
  // GNU strip knows only this machine's files, and breaks those of BOLT's that had no spare program header.
  const bool has_llvm = workspace.toolchain != nullptr && workspace.toolchain->find("llvm-strip");
  const fs::path stripped = workspace.directory / "stripped";
  workspace.runner.require("strip", {{has_llvm ? workspace.toolchain->tool("llvm-strip") : "strip", keep_bolt_mark,
                                      file, "-o", stripped, "--keep-section=.gnu_debuglink"}});
  check_edited_binary(file, stripped);
  fs::permissions(stripped, fs::status(file).permissions());
  fs::rename(stripped, file);
  workspace.runner.journal(shell_join({"mv", stripped, file}));
  staged.changed.insert(file.lexically_relative(staged.root));
}

// The symbols that the loader cannot bind, as a plug-in's are. Nothing if it cannot load the file at all.
std::optional<Strings> unbound_symbols(const fs::path& file, Runner& runner) {
  const ToolRun run = runner.inspect("ldd", {{"ldd", "-r", file}});
  if (!run.exit.ok() || run.logged({"not found"})) return std::nullopt;
  return log_lines_with(run.log, {"undefined symbol"}, SIZE_MAX);
}

// An allocator counts, although the C library would bind the same names.
bool supplies_an_import(const std::string& library, const fs::path& file, Runner& runner) {
  const std::string loaded = read_file(runner.inspect("ldd", {{"ldd", file}}).log);
  const Strings imports = require_elf(file).imports;
  const std::set<std::string_view> wanted(imports.begin(), imports.end());
  bool supplies = false;
  for_each_symbol(
      between(loaded, library + " => ", " (0x"),
      [&](const ElfSymbol& each) { supplies = supplies || wanted.contains(each.name); }, SymbolTable::exported);
  return supplies;
}

// It is tried on a copy, which lies beside the file for the sake of $ORIGIN.
bool can_do_without(const std::string& library, const fs::path& file, Runner& runner) {
  if (supplies_an_import(library, file, runner)) return false;
  const fs::path copy = temporary_name_for(file);
  fs::copy_file(file, copy);
  fs::permissions(copy, fs::perms::owner_all);
  const auto before = unbound_symbols(copy, runner);
  const bool can = before && runner.inspect("patchelf", {{"patchelf", "--remove-needed", library, copy}}).exit.ok() &&
                   unbound_symbols(copy, runner) == before;
  fs::remove(copy);
  return can;
}

}  // namespace

void replace_with_rewritten(const Paths& installed, const fs::path& rewritten, const Workspace& workspace) {
  const std::string old_id = require_elf(installed.at(0)).build_id;
  // A file that another links to must be finished first.
  Paths in_order = installed;
  std::ranges::partition(in_order, [](const fs::path& file) { return require_elf(file).debug_link.empty(); });
  for (const auto& file : in_order) {
    if (require_elf(file).is_debug_file)
      write_debug_file(rewritten, file, workspace);
    else
      replace_program(file, rewritten, installed, workspace);
  }
  for (const auto& file : installed) follow_build_id(file, old_id);
}

void strip_like_reference(StagedTree& staged, const StagedTree& reference, const Workspace& workspace) {
  // The project's -s was dropped from the link, if a later stage needed the symbols.
  for (const auto& file : staged.files()) {
    const auto ours = read_elf(file);
    const auto usual = read_elf(resolve(reference.root, file.lexically_relative(staged.root)));
    if (ours && usual && usual->linked && !usual->has_symbols() && ours->has_symbols() && !ours->has_payload)
      strip_binary(staged, file, workspace);
  }
  // What was kept for BOLT can double a file's size. It stays where the plain build has it too.
  if (workspace.toolchain == nullptr || !workspace.toolchain->find("llvm-objcopy")) return;
  for (const auto& file : staged.linked_files()) {
    const fs::path name = file.lexically_relative(staged.root);
    const ElfFacts ours = require_elf(file);
    const auto usual = read_elf(resolve(reference.root, name));
    if (!ours.has_relocations() || ours.has_payload || !usual || usual->has_relocations()) continue;
    Strings options;
    for (const auto& section : ours.relocation_sections) options.push_back("--remove-section=" + section);
    objcopy(options, file, file, workspace);
    staged.changed.insert(name);
  }
}

void drop_unused_libraries(StagedTree& staged, const StagedTree& reference, const Workspace& workspace) {
  for (const auto& file : staged.linked_files()) {
    const fs::path name = file.lexically_relative(staged.root);
    const ElfFacts ours = require_elf(file);
    const auto usual = read_elf(resolve(reference.root, name));
    if (!usual || ours.has_payload || !find_program("patchelf")) continue;
    for (const auto& library : ours.needed) {
      if (has(usual->needed, library) || is_of_the_compilers_runtime(library) ||
          !can_do_without(library, file, workspace.runner))
        continue;
      patch_elf({"--remove-needed", library}, file, workspace.runner);
      staged.changed.insert(name);
    }
  }
}

Findings finish_binaries(const DeliveryRequest& request, StagedTree& staged, const Workspace& workspace) {
  Findings findings;
  if (request.tree.origin.splits_dwarf && (request.options.split_debug || !request.options.strip))
    add_dwo_files(request.tree, staged, workspace);
  if (request.options.split_debug && split_debug_info(staged, workspace) == 0) {
    findings.push_back(
        warning(codes::no_line_tables, R"("debug" is "split", and no installed file has debug information)",
                R"(Set "CMAKE_BUILD_TYPE": "RelWithDebInfo" in project.defines, or add "flags": ["-g"].)"));
  }
  if (!request.options.strip) return findings;
  for (const auto& file : staged.linked_files()) strip_binary(staged, file, workspace);
  return findings;
}

}  // namespace pgo
