#include "driver/formats/function_table.hpp"

#include <fmt/format.h>

namespace pgo {

FunctionTable::FunctionTable(const fs::path& binary, SymbolTable table) {
  for_each_symbol(
      binary,
      [&](const ElfSymbol& symbol) {
        if (symbol.is_function && symbol.size > 0)
          by_start_[symbol.address] = {std::string(symbol.name), symbol.address, symbol.size, symbol.is_local};
      },
      table);
  std::map<std::string, int> seen;
  for (auto& [start, function] : by_start_) {
    if (function.is_local) function.name += fmt::format("/{}", ++seen[function.name]);
  }
}

const FunctionTable::Function* FunctionTable::at(uint64_t address) const {
  const auto next = by_start_.upper_bound(address);
  if (next == by_start_.begin()) return nullptr;
  const Function& function = std::prev(next)->second;
  return address - function.start < function.size ? &function : nullptr;
}

const FunctionTable::Function* FunctionTable::after(uint64_t address) const {
  const auto next = by_start_.upper_bound(address);
  return next == by_start_.end() ? nullptr : &next->second;
}

}  // namespace pgo
