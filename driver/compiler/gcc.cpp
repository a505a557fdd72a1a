#include "driver/compiler/flags.hpp"

namespace pgo {
namespace {

InjectedFlags gcc_flags(const CodeOptions& code) {
  using enum InjectedFlag::Step;
  InjectedFlags flags;
  if (code.has_lto() && !code.prefix_map().empty())
    flags.push_back({{code.prefix_map()}, link, "the same, for the code that GCC generates at link time"});
  if (code.lto == "off") flags.push_back({{"-fno-lto"}, both, "\"lto\" is off"});
  if (code.has_lto()) {
    flags.push_back({{"-flto=auto"}, both, "optimize across files"});
    flags.push_back({{"-ffat-lto-objects"}, compile, "any archiver and any linker can then use a static library"});
  }
  if (code.instrument) {
    flags.push_back({{"-fprofile-generate"}, both, "count what runs"});
    if (code.atomic)
      flags.push_back(
          {{"-fprofile-update=prefer-atomic"}, compile, "threads would lose counts (\"atomic\": false is faster)"});
    flags.push_back({{code.live_counters(), "-Wl,--wrap=_exit,--wrap=_Exit,--wrap=open,--wrap=fclose"},
                     link,
                     "writes the counts also at a signal, at _exit and in a sandbox"});
  }
  if (code.profile) {
    flags.push_back({{"-fprofile-use", "-fprofile-correction"}, both, "the profile from " + code.profile->stage});
    flags.push_back(
        {{"-Wno-missing-profile", "-Wno-coverage-mismatch"}, compile, "the max_stale gate judges mismatches"});
  }
  if (code.instrument || code.profile) {
    flags.push_back(
        {{"--param=profile-func-internal-id=1"}, compile, "a function's number must not depend on its file's path"});
    flags.push_back({{"-ftest-coverage"}, compile, "lists the functions by name, to match them with the profile"});
  }
  if (code.instrument || code.profile || code.has_lto())
    flags.push_back({{"-Wno-error"}, both, "GCC finds new warnings in code that it inlines differently"});
  if (const std::string* by = code.required.asker_of(Need::relocations))
    flags.push_back({{"-fno-reorder-blocks-and-partition"},
                     both,
                     fmt::format("{} cannot handle functions that GCC has split", *by)});
  return flags;
}

class Gcc : public Compiler {
 public:
  const char* c_name() const override { return "gcc"; }
  const char* cxx_name() const override { return "g++"; }
  InjectedFlags flags(const CodeOptions& code) const override { return gcc_flags(code); }
  const char* counter_runtime() const override { return "gcov-rescue.c"; }
  // GCC's counters have no section of their own, but each instrumented object holds the name of its .gcda file.
  bool is_instrumented(const fs::path& binary) const override { return contains(read_file(binary), ".gcda"); }
  Strings flags_against_the_profile() const override { return {"-fno-profile-use", "-fno-branch-probabilities"}; }
  Strings flags_to_allow_unused() const override { return {}; }

  Strings launcher_options(const CodeOptions& code, const Workspace& /*workspace*/) const override {
    return {"--gcc=" + (code.directory / "build").string(), "--profile=" + code.split_profile().string()};
  }
};

}  // namespace

const Compiler& Compiler::gcc() {
  static const Gcc instance;
  return instance;
}

}  // namespace pgo
