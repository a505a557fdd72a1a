// From an address to the function of a binary that holds it.
#pragma once

#include <map>

#include "driver/formats/elf.hpp"

namespace pgo {

class FunctionTable {
 public:
  struct Function {
    std::string name;  // as BOLT spells it: a static function ends in "/1", "/2" and so on
    uint64_t start = 0;
    uint64_t size = 0;
    bool is_local = false;
  };

  explicit FunctionTable(const fs::path& binary, SymbolTable table = SymbolTable::full);

  // These are null if there is none.
  const Function* at(uint64_t address) const;
  const Function* after(uint64_t address) const;

 private:
  std::map<uint64_t, Function> by_start_;
};

}  // namespace pgo
