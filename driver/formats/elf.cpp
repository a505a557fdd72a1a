#include "driver/formats/elf.hpp"

#include <fcntl.h>
#include <gelf.h>

#include <array>
#include <map>
#include <memory>
#include <set>

#include "driver/findings/finding.hpp"
#include "driver/formats/bytes.hpp"
#include "driver/util/hash.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

struct ElfSection : GElf_Shdr {
  Elf* elf;
  Elf_Scn* handle;

  Elf_Data* data() const { return elf_getdata(handle, nullptr); }
  std::string_view bytes() const {
    const Elf_Data* content = data();
    if (content == nullptr || content->d_buf == nullptr) return {};
    return {static_cast<const char*>(content->d_buf), content->d_size};
  }
  std::string_view name() const {
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    return string_in(names, sh_name);
  }
  // From the table of strings that this section is linked to.
  std::string_view string_at(size_t offset) const { return string_in(sh_link, offset); }
  std::string_view string_in(size_t table, size_t offset) const {
    const char* text = elf_strptr(elf, table, offset);
    return text != nullptr ? text : "";
  }
};

// A file that is missing or not ELF has no `elf`, and no sections.
struct ElfFile {
  explicit ElfFile(const fs::path& path) {
    if (!is_file(path)) return;
    fd = Descriptor(path, O_RDONLY);
    elf_version(EV_CURRENT);
    elf.reset(elf_begin(fd.get(), ELF_C_READ, nullptr));
    if (elf && gelf_getehdr(elf.get(), &header) == nullptr) elf.reset();
    for (Elf_Scn* handle = nullptr; (handle = elf_nextscn(elf.get(), handle)) != nullptr;) {
      if (GElf_Shdr entry; gelf_getshdr(handle, &entry) != nullptr) sections.push_back({entry, elf.get(), handle});
    }
  }

  Descriptor fd;
  std::unique_ptr<Elf, decltype(&elf_end)> elf{nullptr, elf_end};
  GElf_Ehdr header{};
  std::vector<ElfSection> sections;
};

std::string architecture_name(unsigned machine) {
  if (machine == EM_X86_64) return "x86_64";
  if (machine == EM_AARCH64) return "aarch64";
  if (machine == EM_RISCV) return "riscv64";
  return fmt::format("ELF machine {}", machine);
}

// Each property is a type, a size and a value, padded to 8 bytes.
void read_control_flow_marks(std::string_view properties, ElfFacts& facts) {
  const bool is_arm = facts.architecture == "aarch64";
  using Property = std::array<uint32_t, 3>;
  while (properties.size() >= sizeof(Property)) {
    const auto [type, size, value] = value_at<Property>(properties);
    const bool has_marks = type == (is_arm ? GNU_PROPERTY_AARCH64_FEATURE_1_AND : GNU_PROPERTY_X86_FEATURE_1_AND);
    if (has_marks && (value & 1U) != 0) facts.control_flow_marks.emplace_back(is_arm ? "BTI" : "IBT");
    if (has_marks && (value & 2U) != 0) facts.control_flow_marks.emplace_back(is_arm ? "PAC" : "SHSTK");
    properties.remove_prefix(std::min(properties.size(), 8 + ((size_t{size} + 7) / 8 * 8)));
  }
}

void read_notes(const ElfSection& section, ElfFacts& facts) {
  const std::string_view bytes = section.bytes();
  GElf_Nhdr note;
  size_t name = 0;
  size_t content = 0;
  for (size_t at = 0; (at = gelf_getnote(section.data(), at, &note, &name, &content)) != 0;) {
    if (bytes.substr(name, 3) != "GNU") continue;
    if (note.n_type == NT_GNU_BUILD_ID) facts.build_id = to_hex(bytes.substr(content, note.n_descsz));
    if (note.n_type == NT_GNU_PROPERTY_TYPE_0) read_control_flow_marks(bytes.substr(content, note.n_descsz), facts);
  }
}

void read_imports(const ElfSection& section, ElfFacts& facts) {
  GElf_Sym symbol;
  for (int i = 1; gelf_getsym(section.data(), i, &symbol) != nullptr; ++i) {
    if (symbol.st_shndx == SHN_UNDEF) facts.imports.emplace_back(section.string_at(symbol.st_name));
  }
}

// The versions that the file defines, by their numbers. The first stands for the file itself, and is left out.
void read_defined_versions(const ElfSection& section, std::map<unsigned, std::string_view>& names) {
  Elf_Data* data = section.data();
  GElf_Verdef version;
  for (unsigned at = 0; gelf_getverdef(data, static_cast<int>(at), &version) != nullptr; at += version.vd_next) {
    GElf_Verdaux name;
    if (version.vd_ndx > 1 && gelf_getverdaux(data, static_cast<int>(at + version.vd_aux), &name) != nullptr)
      names[version.vd_ndx] = section.string_at(name.vda_name);
    if (version.vd_next == 0) break;
  }
}

void read_dynamic(const ElfSection& section, ElfFacts& facts) {
  GElf_Dyn entry;
  for (int i = 0; gelf_getdyn(section.data(), i, &entry) != nullptr && entry.d_tag != DT_NULL; ++i) {
    if (entry.d_tag == DT_NEEDED) facts.needed.emplace_back(section.string_at(entry.d_un.d_val));
    if (entry.d_tag == DT_SONAME) facts.soname = section.string_at(entry.d_un.d_val);
    if (entry.d_tag == DT_FLAGS && (entry.d_un.d_val & DF_BIND_NOW) != 0) facts.binds_now = true;
    if (entry.d_tag == DT_RPATH) facts.has_rpath = true;
    if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) facts.run_path = section.string_at(entry.d_un.d_val);
  }
}

void read_needed_versions(const ElfSection& section, ElfFacts& facts) {
  Elf_Data* data = section.data();
  GElf_Verneed library;
  for (unsigned at = 0; gelf_getverneed(data, static_cast<int>(at), &library) != nullptr; at += library.vn_next) {
    GElf_Vernaux version;
    for (unsigned entry = at + library.vn_aux; gelf_getvernaux(data, static_cast<int>(entry), &version) != nullptr;
         entry += version.vna_next) {
      facts.needed_versions.emplace_back(section.string_at(version.vna_name));
      if (version.vna_next == 0) break;
    }
    if (library.vn_next == 0) break;
  }
}

void read_section(const ElfSection& section, ElfFacts& facts) {
  constexpr unsigned zstd = 2;  // older system headers have no name for it
  const std::string_view name = section.name();
  if (section.sh_size > 0) facts.sections.emplace_back(name);
  if (name == ".text") facts.is_debug_file = section.sh_type == SHT_NOBITS;
  if (name == ".gnu_debuglink") facts.debug_link = up_to_null(section.bytes());
  if ((section.sh_flags & SHF_EXECINSTR) != 0) facts.code_size += section.sh_size;
  if (GElf_Chdr header; (section.sh_flags & SHF_COMPRESSED) != 0 && gelf_getchdr(section.handle, &header) != nullptr)
    facts.debug_compression = header.ch_type == zstd ? "zstd" : "zlib";
  if (section.sh_type == SHT_RELA && (section.sh_flags & SHF_ALLOC) == 0) facts.relocation_sections.emplace_back(name);
  if (section.sh_type == SHT_GNU_verneed) read_needed_versions(section, facts);
  if (section.sh_type == SHT_NOTE) read_notes(section, facts);
  if (section.sh_type == SHT_DYNSYM) read_imports(section, facts);
  if (section.sh_type == SHT_DYNAMIC) read_dynamic(section, facts);
}

void read_segments(const ElfFile& file, ElfFacts& facts) {
  GElf_Phdr segment;
  for (int i = 0; i < file.header.e_phnum && gelf_getphdr(file.elf.get(), i, &segment) != nullptr; ++i) {
    const bool executable = (segment.p_flags & PF_X) != 0;
    if (segment.p_type == PT_INTERP) facts.has_interpreter = true;
    if (segment.p_type == PT_GNU_RELRO) facts.has_relro = true;
    if (segment.p_type == PT_GNU_STACK) facts.executable_stack = executable;
    if (segment.p_type == PT_LOAD) {
      facts.segments.push_back({segment.p_vaddr, segment.p_offset, segment.p_filesz, executable});
    }
  }
}

}  // namespace

uint64_t ElfFacts::address_of(uint64_t file_offset) const {
  for (const auto& segment : segments) {
    if (segment.executable && file_offset - segment.offset < segment.file_size)
      return segment.address + file_offset - segment.offset;
  }
  return 0;
}

std::optional<ElfFacts> read_elf(const fs::path& path) {
  const ElfFile file(path);
  if (!file.elf) return std::nullopt;
  ElfFacts facts;
  facts.architecture = architecture_name(file.header.e_machine);
  facts.linked = file.header.e_type == ET_EXEC || file.header.e_type == ET_DYN;
  facts.position_independent = file.header.e_type == ET_DYN;
  read_segments(file, facts);
  uint64_t end = file.header.e_shoff + ((file.sections.size() + 1) * file.header.e_shentsize);
  for (const auto& section : file.sections) {
    read_section(section, facts);
    if (section.sh_type != SHT_NOBITS) end = std::max(end, section.sh_offset + section.sh_size);
  }
  // patchelf pads the file.
  constexpr size_t last_bytes = 64;
  facts.has_payload =
      facts.linked && !file.sections.empty() && fs::file_size(path) > end &&
      read_tail(path, std::min(fs::file_size(path) - end, last_bytes)).find_first_not_of(std::string_view("\0X", 2)) !=
          std::string::npos;
  return facts;
}

ElfFacts require_elf(const fs::path& path) {
  if (auto facts = read_elf(path); facts && facts->linked) return std::move(*facts);
  fail(codes::unsuitable_binary,
       fmt::format("{} {}", path.string(), is_file(path) ? "is not an ELF program or library" : "does not exist"),
       "Name a linked program or shared library. If a build made this file, turn off the step that replaces it.");
}

std::string section_of(const fs::path& path, std::string_view name) {
  const ElfFile file(path);
  std::string bytes;
  for (const auto& section : file.sections) {
    if (section.name() == name) bytes = section.bytes();
  }
  return bytes;
}

std::string archive_architecture(const fs::path& path) {
  const std::string start = is_file(path) ? read_file(path, size_t{1} << 20U) : "";
  const size_t object = start.find("\177ELF");
  if (!start.starts_with("!<arch>") || object == std::string::npos || object + sizeof(Elf32_Ehdr) > start.size())
    return "";
  return architecture_name(static_cast<unsigned char>(start[object + offsetof(Elf32_Ehdr, e_machine)]));
}

Strings functions_with_relocated_labels(const fs::path& path) {
  const ElfFile file(path);
  const unsigned relative = file.header.e_machine == EM_AARCH64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
  std::set<uint64_t> targets;
  for (const auto& section : file.sections) {
    if (section.sh_type != SHT_RELA || (section.sh_flags & SHF_ALLOC) == 0) continue;
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(section.data(), i, &relocation) != nullptr; ++i) {
      if (GELF_R_TYPE(relocation.r_info) == relative) targets.insert(static_cast<uint64_t>(relocation.r_addend));
    }
  }
  Strings names;
  for_each_symbol(path, [&](const ElfSymbol& symbol) {
    const auto inside = targets.upper_bound(symbol.address);
    if (symbol.is_function && inside != targets.end() && *inside < symbol.address + symbol.size)
      add_once(names, std::string(symbol.name));
  });
  return names;
}

bool ElfSymbol::is_of_the_cxx_library() const {
  static const Pattern mangled("^_Z(GV)?Z?N?K?(S[a-z]|9__gnu_cxx)");
  return mangled.is_in(name);
}

Strings symbols_used_by_initializers(const fs::path& object) {
  const ElfFile file(object);
  const auto table = std::ranges::find(file.sections, uint32_t{SHT_SYMTAB}, &ElfSection::sh_type);
  if (table == file.sections.end()) return {};
  const auto symbol_at = [&](size_t index) {
    GElf_Sym symbol{};
    return gelf_getsym(table->data(), static_cast<int>(index), &symbol) != nullptr ? symbol : GElf_Sym{};
  };
  // GCC puts main into the constructors' section, and what main uses must not count.
  GElf_Sym main{};
  for (size_t i = 0; i < table->sh_size / sizeof(Elf32_Sym); ++i) {
    if (table->string_at(symbol_at(i).st_name) == "main") main = symbol_at(i);
  }
  std::map<size_t, const ElfSection*> relocations;
  std::vector<size_t> reached;
  for (const auto& section : file.sections) {
    if (section.sh_type == SHT_RELA) relocations[section.sh_info] = &section;
    if (section.sh_type == SHT_INIT_ARRAY) reached.push_back(elf_ndxscn(section.handle));
  }
  Strings names;
  while (!reached.empty()) {
    const auto next = relocations.extract(reached.back());
    reached.pop_back();
    GElf_Rela use;
    for (int i = 0; next && gelf_getrela(next.mapped()->data(), i, &use) != nullptr; ++i) {
      if (next.key() == main.st_shndx && use.r_offset - main.st_value < main.st_size) continue;
      const GElf_Sym symbol = symbol_at(GELF_R_SYM(use.r_info));
      if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL) names.emplace_back(table->string_at(symbol.st_name));
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx > file.sections.size()) continue;
      // An inline function has a section of its own. One such as .text.unlikely holds unrelated code too.
      const std::string_view section = file.sections[symbol.st_shndx - 1].name();
      if (section.starts_with(".text.startup") || (section.starts_with(".text.") && contains(section, "._Z")))
        reached.push_back(symbol.st_shndx);
    }
  }
  return names;
}

bool gives_symbol_versions(const fs::path& object) {
  bool found = false;
  for_each_symbol(object, [&](const ElfSymbol& symbol) { found = found || contains(symbol.name, "@"); });
  return found;
}

void for_each_symbol(const fs::path& path, const std::function<void(const ElfSymbol&)>& visit, SymbolTable table) {
  constexpr unsigned without_hidden_bit = 0x7fff;
  const ElfFile file(path);
  const auto is_writable = [&](size_t index) {
    return index <= file.sections.size() && (file.sections[index - 1].sh_flags & SHF_WRITE) != 0 &&
           file.sections[index - 1].name() != ".data.rel.ro";
  };
  std::map<unsigned, std::string_view> versions;
  Elf_Data* numbers = nullptr;
  for (const auto& section : file.sections) {
    if (section.sh_type == SHT_GNU_verdef) read_defined_versions(section, versions);
    if (table == SymbolTable::exported && section.sh_type == SHT_GNU_versym) numbers = section.data();
  }
  for (const auto& section : file.sections) {
    if (section.sh_type != (table == SymbolTable::full ? SHT_SYMTAB : SHT_DYNSYM)) continue;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(section.data(), i, &symbol) != nullptr; ++i) {
      if (symbol.st_shndx == SHN_UNDEF) continue;
      GElf_Versym number = 0;
      gelf_getversym(numbers, i, &number);
      visit({section.string_at(symbol.st_name), symbol.st_value, symbol.st_size,
             GELF_ST_TYPE(symbol.st_info) == STT_FUNC, GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
             GELF_ST_BIND(symbol.st_info) == STB_WEAK || GELF_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE,
             versions[number & without_hidden_bit], GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
             GELF_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE, is_writable(symbol.st_shndx)});
    }
  }
}

}  // namespace pgo
