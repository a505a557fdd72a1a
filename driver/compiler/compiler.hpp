// What a build does differently with clang and with GCC.
#pragma once

#include <algorithm>

#include "driver/formats/profile_kind.hpp"
#include "driver/model/flag.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

struct CodeOptions;

// Gathers flags in their order.
struct FlagList {
  InjectedFlags flags = {};
  InjectedFlag::Reach reach = InjectedFlag::Reach::all;  // of those that are added from now on

  InjectedFlag& add(InjectedFlag::Step step, Strings arguments, std::string reason) {
    return flags.emplace_back(
        InjectedFlag{.arguments = std::move(arguments), .step = step, .reason = std::move(reason), .reach = reach});
  }
  void add_unportable(InjectedFlag::Step step, Strings arguments, std::string reason) {
    add(step, std::move(arguments), std::move(reason)).is_portable = false;
  }
};

class Compiler {
 public:
  struct Traits {
    const char* title;  // for messages
    // The names by which a Makefile knows it.
    const char* c_name;
    const char* cxx_name;
    const char* thin_lto_title;
    // The file in caches/ that is linked into instrumented binaries, and keeps counts from being lost.
    const char* counter_runtime;
    // The kinds of profile that it can use. The first is what its usual instrumentation makes.
    std::vector<ProfileKind> profiles;
    // The flags that turn the profile off again for one file.
    Strings flags_against_the_profile;
    // It takes LLVM's options and limits on passes, compiles from bitcode, and links with lld.
    bool has_llvm_back_end;
    // A training can tell that threads or forks shared counters which are not atomic.
    bool notices_shared_counters;

    bool can_use(ProfileKind kind) const { return std::ranges::count(profiles, kind) > 0; }
  };

  static const Compiler& of(CompilerKind kind);
  explicit Compiler(Traits traits) : traits_(std::move(traits)) {}
  virtual ~Compiler() = default;

  const Traits& traits() const { return traits_; }
  // For LTO, instrumentation and profiles. All other flags are the same for every compiler.
  virtual InjectedFlags flags(const CodeOptions& code) const = 0;
  // A flag of the user's, which may be meant for the other compiler, as this one spells it. Empty for one that only
  // tunes the other's optimizer or its messages. Any other flag stays, and fails the build if it is refused.
  virtual std::string translate(const std::string& flag) const = 0;
  // For `pgo-launcher compile`.
  virtual Strings launcher_options(const CodeOptions& code, const Workspace& workspace) const = 0;

  virtual bool is_instrumented(const fs::path& binary) const = 0;

 private:
  Traits traits_;
};

const Compiler& clang_compiler();
const Compiler& gcc_compiler();

inline const Compiler& Compiler::of(CompilerKind kind) {
  return kind == CompilerKind::gcc ? gcc_compiler() : clang_compiler();
}

// Changes when the compiler or the linker does.
inline std::string compiler_identity(const Workspace& workspace) {
  return workspace.toolchain->identity(parts::cc, workspace.hashes) +
         workspace.toolchain->identity(parts::linker, workspace.hashes);
}

}  // namespace pgo
