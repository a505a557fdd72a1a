#include "stages/tune/variant.hpp"

namespace pgo {

void Variant::add(const Variant& more) {
  append(flags, more.flags);
  append(program_flags, more.program_flags);
  if (!more.lto.empty()) lto = more.lto;
  context_sensitive = context_sensitive || more.context_sensitive;
  without_jump_tables = without_jump_tables || more.without_jump_tables;
  if (!more.toolchain.empty()) toolchain = more.toolchain;
  append(link_flags, more.link_flags);
  append(program_link_flags, more.program_link_flags);
  helpers.insert(helpers.end(), more.helpers.begin(), more.helpers.end());
  if (!more.added_library.empty()) added_library = more.added_library;
  if (more.bolt_flags) bolt_flags = more.bolt_flags;
}

std::string Variant::compilation() const {
  Strings parts = flags;
  append(parts, program_flags);
  if (!lto.empty()) parts.push_back(lto);
  if (!toolchain.empty()) parts.push_back(toolchain);
  if (context_sensitive) parts.emplace_back("cs");
  if (without_jump_tables) parts.emplace_back("no jump tables");
  return join(parts, " ");
}

}  // namespace pgo
