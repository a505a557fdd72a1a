// What a linked file says about itself, which is how the driver knows that a flag took effect.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

struct ElfSegment {
  uint64_t address = 0;
  uint64_t offset = 0;
  uint64_t file_size = 0;
  bool executable = false;
};

struct ElfFacts {
  std::string architecture;  // as `uname -m` spells it
  bool linked = false;       // an executable or a shared library, not an object file
  bool has_interpreter = false;
  bool executable_stack = true;  // the default for a file without PT_GNU_STACK
  std::string build_id;
  uint64_t code_size = 0;
  Strings sections;
  // Those that only tools read, as the linker keeps them for BOLT.
  Strings relocation_sections;
  std::vector<ElfSegment> segments;  // the loadable ones
  Strings needed;
  std::optional<std::string> run_path;
  bool has_rpath = false;  // it is the older DT_RPATH, and not DT_RUNPATH
  std::string soname;
  bool position_independent = false;
  bool has_relro = false;
  bool binds_now = false;
  // A separate debug file: it has the sections of its program, without their contents.
  bool is_debug_file = false;
  // Something follows the last section, such as an archive that the program reads. Tools that rewrite it drop that.
  bool has_payload = false;
  std::string debug_link;         // the name of such a file
  std::string debug_compression;  // "zlib", "zstd", or empty
  Strings needed_versions;        // such as "GLIBC_2.34"
  Strings imports;                // the symbols that other files are to supply
  Strings control_flow_marks;     // IBT, SHSTK, BTI and PAC

  bool has_section(std::string_view name) const { return has(sections, name); }
  bool has_symbols() const { return has_section(".symtab"); }
  bool has_relocations() const { return has_section(".rela.text") || has_section(".rel.text"); }
  bool has_line_tables() const { return has_section(".debug_line"); }
  bool has_debug_info() const { return has_section(".debug_info"); }
  bool has_counters() const { return has_section("__llvm_prf_cnts"); }
  bool was_bolted() const { return has_section(".note.bolt_info"); }
  // The address of the code at this file offset; 0 if there is no code there.
  uint64_t address_of(uint64_t file_offset) const;
};

// Nothing if the file is missing or not ELF.
std::optional<ElfFacts> read_elf(const fs::path& path);
// For a file that must be a program or a shared library. Throws unsuitable-binary.
ElfFacts require_elf(const fs::path& path);

// The bytes of a section; empty if the file has none of that name.
std::string section_of(const fs::path& path, std::string_view name);

// The architecture of the first object in a static library; empty if there is none.
std::string archive_architecture(const fs::path& path);

struct ElfSymbol {
  std::string_view name;
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_function = false;
  bool is_local = false;
  bool is_weak = false;
  std::string_view version = {};  // of an exported symbol
  bool is_ifunc = false;
  // A variable of an inline function or of a template, of which a whole process has one.
  bool is_unique = false;
  bool is_writable = false;

  bool is_of_the_cxx_library() const;
};

// Functions that a dynamic relocation points into the middle of, as the table of a computed goto does.
Strings functions_with_relocated_labels(const fs::path& path);

// The global symbols that an object file's static constructors use, also through its inline functions.
Strings symbols_used_by_initializers(const fs::path& object);

// Whether an object file has .symver directives.
bool gives_symbol_versions(const fs::path& object);

enum class SymbolTable : uint8_t {
  full,      // .symtab, which stripping removes
  exported,  // .dynsym
};

// The symbols that the file defines.
void for_each_symbol(const fs::path& path, const std::function<void(const ElfSymbol&)>& visit,
                     SymbolTable table = SymbolTable::full);

}  // namespace pgo
