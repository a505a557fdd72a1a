#include "driver/profile/time_samples.hpp"

#include <algorithm>

#include "driver/formats/profile_counts.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

bool is_allocator_function(std::string_view name) {
  // The names that start with "_Z" are the forms of operator new and operator delete.
  static const Pattern names(
      "^(__libc_)?(_int_)?(__default_)?(malloc|calloc|realloc|free|cfree|memalign|aligned_alloc|posix_memalign|"
      "morecore|sysmalloc|malloc_consolidate|unlink_chunk|free_chunk|free_merge_chunk|_Z(nw|na|dl|da).*)$");
  return names.is_in(name);
}

bool is_allocator_library(const std::string& name) {
  return std::ranges::any_of(std::array{"libjemalloc", "libmimalloc", "libtcmalloc"},
                             [&](const char* start) { return name.starts_with(start); });
}

// Without the endings that the compiler and BOLT give to copies and parts, such as ".cold.0".
std::string original_name(std::string_view symbol) {
  const std::string_view name = bare_symbol(symbol);
  return std::string(name.substr(0, name.find('.', 1)));
}

}  // namespace

TimeSamples::TimeSamples(const Tree& tree) : directory_(fs::weakly_canonical(tree.directory)) {}

const TimeSamples::MappedFile& TimeSamples::open(const std::string& file) {
  if (const auto known = files_.find(file); known != files_.end()) return known->second;
  ElfFacts facts = read_elf(file).value_or(ElfFacts{});
  FunctionTable functions(file, facts.has_symbols() ? SymbolTable::full : SymbolTable::exported);
  return files_.emplace(file, MappedFile{std::move(facts), std::move(functions)}).first->second;
}

void TimeSamples::add(const AddressSpaces& spaces, const Sample& sample) {
  ++total_;
  const Mapping* mapping = spaces.find(sample.pid, sample.time, sample.address);
  if (mapping == nullptr || !is_file(mapping->file)) {
    ++libraries_["code made at run time"];
    return;
  }
  const std::string library = fs::path(mapping->file).filename();
  const MappedFile& file = open(mapping->file);
  const uint64_t address = file.facts.address_of(sample.address - mapping->start + mapping->file_offset);
  const FunctionTable::Function* function = file.functions.at(address);
  // The C library is stripped, and malloc's helpers have no names. They lie just before the functions that call them.
  if (function == nullptr && library.starts_with("libc.so")) function = file.functions.after(address);
  const std::string name = function == nullptr ? "" : original_name(function->name);

  if (is_allocator_function(name) || is_allocator_library(library)) {
    ++allocator_;
  } else if (is_within(mapping->file, directory_)) {
    ++functions_[name];
    if (function != nullptr && file.facts.was_bolted() && contains(function->name, ".cold")) ++cold_parts_[name];
  } else {
    ++libraries_[library];
  }
}

}  // namespace pgo
