// A clang command, taken apart into what its front end and its back end see.
//
// Only flags that are known to survive the split are accepted. Asking clang by -### would not do: it passes the same
// options for bitcode as for source, and then ignores those that are language options.
#pragma once

#include "driver/project/compiler_call.hpp"
#include "driver/util/files.hpp"

namespace pgo {

struct SplitCompile {
  // Why the command cannot be split. If this is set, the other members are incomplete.
  std::string obstacle = {};
  Strings compiler = {};  // with the user's launcher in front
  Strings preprocessing = {};
  Strings shared = {};
  Strings back_end = {};
  Strings lto = {};
  Strings dependency_flags = {};
  std::string source = {};
  std::string object = {};
  std::string depfile = {};
  // The precompiled header that the file uses, if any.
  std::string precompiled_header = {};
  // The object is itself a precompiled header.
  bool makes_header = false;

  // Writes the depfile, and prints the text.
  Strings preprocess_command() const;
  // Prints the macros that are defined at the end of the file.
  Strings macros_command() const;
  // Builds the precompiled header. The caller adds the output.
  Strings header_command() const;
  Strings front_end_command(const fs::path& bitcode) const;
  Strings back_end_command(const fs::path& bitcode) const;
  Strings disassemble_command(const fs::path& bitcode) const;
  // All that the flags contribute to the bitcode, in words that are the same in each build directory.
  std::string front_end_identity(const fs::path& build) const;
  // Whether a macro from the command line holds the path.
  bool defines_path(const fs::path& path) const;
  // Whether the object is free of the build directory's name, even where headers from there are read.
  bool is_prefix_mapped(const fs::path& build) const;
};

// `bin` is the toolchain's directory. `has_ir_profile` says that -fprofile-use is known not to concern the front end.
SplitCompile split_compile(const Strings& command, const fs::path& bin, bool has_ir_profile);

}  // namespace pgo
