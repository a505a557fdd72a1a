#include "stages/tune/linkage.hpp"

#include "driver/formats/elf.hpp"
#include "driver/model/observations.hpp"
#include "driver/project/project_model.hpp"
#include "driver/util/process.hpp"

namespace pgo {
namespace {

bool defines(const fs::path& file, std::string_view name, SymbolTable table) {
  bool found = false;
  for_each_symbol(file, [&](const ElfSymbol& symbol) { found = found || symbol.name == name; }, table);
  return found;
}

bool has_glibc_malloc(const fs::path& file) { return defines(file, "_int_malloc", SymbolTable::full); }

bool is_allocator_library(std::string_view name) {
  return contains(name, "malloc") || contains(name, "scudo") || contains(name, "san.so");
}

// These load libraries at run time, which a static program cannot do safely.
std::string function_that_loads(const fs::path& program) {
  const std::string bytes = read_file(program);
  for (const char* name : {"dlopen", "getaddrinfo", "gethostbyname", "getpwnam", "getpwuid", "getpwnam_r", "getpwuid_r",
                           "getgrnam", "getgrgid", "iconv_open"}) {
    if (contains(bytes, '\0' + std::string(name) + '\0')) return name;
  }
  return "";
}

// A plug-in that is loaded in one of these ways takes the C library's free, whatever malloc the program has.
std::string file_that_loads_apart(const Tree& tree) {
  const auto loads = [](const Binary& binary) {
    const Strings imports = require_elf(binary.file).imports;
    return has(imports, "dlopen") || has(imports, "dlmopen");
  };
  if (tree.source.empty() || std::ranges::none_of(tree.binaries, loads)) return "";
  for (const auto& file : files_below(tree.source, holds_no_inputs)) {
    const std::string text = is_c_family_source(file) || is_header(file) ? read_if_exists(file) : "";
    if (contains(text, "RTLD_DEEPBIND") || contains(text, "dlmopen(")) return file.lexically_relative(tree.source);
  }
  return "";
}

fs::path find_library(const std::string& file, const Toolchain& toolchain) {
  const fs::path answer = trim(query_program({toolchain.cc(), "-print-file-name=" + file}).value_or(""));
  return answer.is_absolute() && is_file(answer) ? fs::canonical(answer.parent_path()) / file : fs::path();
}

}  // namespace

Linkage::Linkage(const Tree& tree) : loads_apart(file_that_loads_apart(tree)) {
  Strings libraries;
  for (const auto& binary : tree.binaries) {
    if (!binary.executable) libraries.push_back(require_elf(binary.file).soname);
  }
  for (const auto& binary : tree.binaries) {
    if (binary.executable && !binary.optimized) continue;
    const ElfFacts facts = require_elf(binary.file);
    const bool defines_malloc = defines(binary.file, "malloc", SymbolTable::exported) ||
                                (defines(binary.file, "malloc", SymbolTable::full) && !has_glibc_malloc(binary.file));
    if (defines_malloc || std::ranges::any_of(facts.needed, is_allocator_library)) own_allocator = binary.target;
    has_libraries = has_libraries || (!binary.executable && binary.optimized);
    if (!binary.executable) continue;
    has_programs = true;
    is_dynamic = is_dynamic || facts.has_interpreter;
    is_position_independent = is_position_independent || facts.position_independent;
    largest_program = std::max(largest_program, facts.code_size);
    if (const std::string function = function_that_loads(binary.file); !function.empty()) needs_loader_for = function;
    for (const auto& library : facts.needed) {
      needs_cxx_library = needs_cxx_library || library.starts_with("libstdc++");
      if (has(libraries, library)) needs_loader_for = library;
    }
  }
}

std::string Linkage::against_another_allocator() const {
  if (!has_programs) return "the build has no program, and a library must not bring an allocator";
  if (!loads_apart.empty())
    return loads_apart + " loads plug-ins with RTLD_DEEPBIND or dlmopen, and those would free with the wrong allocator";
  return own_allocator.empty() ? "" : own_allocator + " has an allocator of its own";
}

std::string Linkage::against_static_linking() const {
  if (!is_dynamic) return "no program is linked dynamically";
  return needs_loader_for.empty() ? "" : "the program uses " + needs_loader_for;
}

fs::path Allocator::find(const Toolchain& toolchain) const {
  const fs::path found = find_library(archive, toolchain);
  return found.empty() ? find_shared(toolchain) : found;
}

fs::path Allocator::find_shared(const Toolchain& toolchain) const { return find_library(shared_library, toolchain); }

Strings Allocator::link_flags(const fs::path& library) const {
  if (library.extension() != ".a") return {"-Wl,--push-state,--no-as-needed", library, "-Wl,--pop-state"};
  Strings flags{"-Wl,-u,malloc", library, "-Wl,--push-state,--as-needed"};
  append(flags, archive_needs);
  flags.emplace_back("-Wl,--pop-state");
  return flags;
}

// The loader takes the first malloc that it meets: the program's own, or else that of the libraries in their order.
std::string Allocator::why_no_effect(const Tree& tree) const {
  for (const auto& binary : tree.optimized()) {
    if (!binary.executable) continue;
    const ElfFacts facts = require_elf(binary.file);
    const bool is_inside = defines(binary.file, mark, SymbolTable::full) &&
                           (facts.has_interpreter ? defines(binary.file, "malloc", SymbolTable::exported)
                                                  : !has_glibc_malloc(binary.file));
    const auto first = std::ranges::find_if(facts.needed, [](const std::string& library) {
      return is_allocator_library(library) || library.starts_with("libc.so");
    });
    if (!is_inside && (first == facts.needed.end() || !contains(*first, name)))
      return fmt::format("the malloc of {} is not that of {}", binary.target, name);
  }
  return "";
}

const std::vector<Allocator>& allocators() {
  static const std::vector<Allocator> all{
      {"mimalloc", "MIT", "libmimalloc-dev", "libmimalloc.a", "libmimalloc.so", "mi_malloc", {"-lpthread"}},
      {"jemalloc",
       "BSD",
       "libjemalloc-dev",
       "libjemalloc_pic.a",
       "libjemalloc.so",
       "je_arena_boot",
       {"-lm", "-ldl", "-lpthread"}},
      {"tcmalloc",
       "BSD",
       "libgoogle-perftools-dev",
       "libtcmalloc_minimal.a",
       "libtcmalloc_minimal.so",
       "tc_malloc",
       {"-lstdc++", "-lm", "-lpthread"}},
  };
  return all;
}

}  // namespace pgo
