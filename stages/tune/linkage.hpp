// How a tree's programs are linked, and the allocators that can be linked into them.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/tools/toolchain.hpp"

namespace pgo {

// Each fact holds if it does for any of the optimized programs.
struct Linkage {
  explicit Linkage(const Tree& tree);

  // Reasons, in words; empty if there is none.
  std::string against_another_allocator() const;
  std::string against_static_linking() const;

  bool has_programs = false;
  bool has_libraries = false;  // shared ones, of the project's own
  bool is_dynamic = false;
  bool is_position_independent = false;
  bool needs_cxx_library = false;
  uint64_t largest_program = 0;  // in bytes of code
  std::string own_allocator;     // the file that has it
  std::string loads_apart;       // the source file that does
  std::string needs_loader_for;  // a library or a function
};

struct Allocator {
  std::string name;
  std::string licence;
  std::string package;
  std::string archive;
  std::string shared_library;
  // A function that only this allocator defines.
  std::string mark;
  Strings archive_needs = {};

  // The archive if there is one, so that the result needs nothing new. Empty if it is not installed.
  fs::path find(const Toolchain& toolchain) const;
  fs::path find_shared(const Toolchain& toolchain) const;
  Strings link_flags(const fs::path& library) const;
  // Why some program's malloc is not this one; empty if all are.
  std::string why_no_effect(const Tree& tree) const;
};

const std::vector<Allocator>& allocators();

}  // namespace pgo
