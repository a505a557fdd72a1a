#include "stages/bolt/debug_info.hpp"

#include "driver/build_system/contents.hpp"
#include "driver/formats/elf.hpp"
#include "driver/tools/objcopy.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

fs::path copies_directory(const Workspace& workspace) { return workspace.directory / "inputs"; }

// Empty if the project made none.
fs::path find_debug_file(const Tree& tree, const Binary& binary, const ElfFacts& facts) {
  const fs::path beside = binary.file.parent_path();
  Paths candidates{beside / facts.debug_link, beside / ".debug" / facts.debug_link};
  append(candidates, files_below(tree.directory, is_build_machinery));
  for (const auto& file : candidates) {
    if (!is_file(file) || read_file(file, 4) != "\177ELF") continue;
    if (const auto other = read_elf(file); other && other->has_debug_info() && other->build_id == facts.build_id)
      return file;
  }
  return {};
}

void join_debug_file(const fs::path& binary, const fs::path& debug_file, const fs::path& output,
                     const Workspace& workspace) {
  const fs::path plain = output.string() + ".debug";
  objcopy({"--decompress-debug-sections"}, debug_file, plain, workspace);
  Strings dumping;
  Strings adding{"--remove-section=.gnu_debuglink"};
  for (const auto& section : require_elf(plain).sections) {
    if (!section.starts_with(".debug_")) continue;
    const std::string named_file = fmt::format("{0}={1}{0}", section, output.string());
    append(dumping, {"--dump-section", named_file});
    append(adding, {"--add-section", named_file});
  }
  objcopy(dumping, plain, plain, workspace);
  objcopy(adding, binary, output, workspace);
}

}  // namespace

DebugInput prepare_debug_info(const Tree& tree, const Binary& binary, const Workspace& workspace) {
  const ElfFacts facts = require_elf(binary.file);
  const fs::path debug_file =
      facts.has_debug_info() || facts.build_id.empty() ? fs::path() : find_debug_file(tree, binary, facts);
  DebugInput input{binary.file};
  if (!facts.has_debug_info() && debug_file.empty()) return input;

  input.compression = (debug_file.empty() ? facts : require_elf(debug_file)).debug_compression;
  const fs::path dwo_directory = workspace.directory / "dwo" / binary.target;
  const fs::path copy = copies_directory(workspace) / binary.target / binary.file.filename();
  fs::create_directories(dwo_directory);
  workspace.runner.journal(shell_join({"mkdir", "-p", dwo_directory, copy.parent_path()}));
  if (!debug_file.empty())
    join_debug_file(binary.file, debug_file, input.file = copy, workspace);
  else if (!input.compression.empty())
    objcopy({"--decompress-debug-sections"}, binary.file, input.file = copy, workspace);

  // Without a place of their own, the rewritten .dwo files would go beside the originals.
  input.flags = {"-update-debug-sections", "-dwarf-output-path=" + dwo_directory.string()};
  if (tree.origin.splits_dwarf) input.flags.push_back("-comp-dir-override=" + tree.origin.build_directory.string());
  return input;
}

void finish_debug_info(const DebugInput& input, const fs::path& output, const Workspace& workspace) {
  if (!input.compression.empty())
    objcopy({"--compress-debug-sections=" + input.compression}, output, output, workspace);
  if (is_within(input.file, copies_directory(workspace))) remove_tree(input.file.parent_path());
}

}  // namespace pgo
