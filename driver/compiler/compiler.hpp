// What a build does differently with clang and with GCC.
#pragma once

#include "driver/model/flag.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

struct CodeOptions;

class Compiler {
 public:
  static const Compiler& clang();
  static const Compiler& gcc();
  virtual ~Compiler() = default;

  // The names by which a Makefile knows it.
  virtual const char* c_name() const = 0;
  virtual const char* cxx_name() const = 0;

  // For LTO, instrumentation and profiles. All other flags are the same for both.
  virtual InjectedFlags flags(const CodeOptions& code) const = 0;
  // The flags that turn the profile off again for one file.
  virtual Strings flags_against_the_profile() const = 0;
  // The flags that silence warnings about unused flags.
  virtual Strings flags_to_allow_unused() const = 0;
  // For `pgo-launcher compile`.
  virtual Strings launcher_options(const CodeOptions& code, const Workspace& workspace) const = 0;

  // The file in caches/ that is linked into instrumented binaries, and keeps counts from being lost.
  virtual const char* counter_runtime() const = 0;
  virtual bool is_instrumented(const fs::path& binary) const = 0;
};

// Changes when the compiler or the linker does.
inline std::string compiler_identity(const Workspace& workspace) {
  return workspace.toolchain->identity("clang", workspace.hashes) +
         workspace.toolchain->identity("ld.lld", workspace.hashes);
}

}  // namespace pgo
