#include "driver/compiler/flags.hpp"

namespace pgo {
namespace {

InjectedFlags gcc_flags(const CodeOptions& code) {
  using enum InjectedFlag::Step;
  InjectedFlags flags;
  if (code.has_lto() && !code.prefix_map().empty()) {
    flags.push_back({{code.prefix_map()}, link, "the same, for the code that GCC generates at link time"});
    flags.back().is_portable = false;
  }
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
    // libtool links C++ with -nostdlib, and its own -lc comes too early for this object.
    flags.push_back({{code.live_counters(), "-Wl,--wrap=_exit,--wrap=_Exit,--wrap=open,--wrap=fclose", "-lc"},
                     link,
                     "writes the counts also at a signal, at _exit and in a sandbox"});
  }
  if (code.profile) {
    const size_t first = flags.size();

    flags.push_back({{"-fprofile-use", "-fprofile-correction"}, both, "the profile from " + code.profile->stage});
    flags.push_back(
        {{"-Wno-missing-profile", "-Wno-coverage-mismatch"}, compile, "the max_stale gate judges mismatches"});
    if (!code.shrinks_untrained)
      flags.push_back(
          {{"-fprofile-partial-training"}, both, "functions that the training missed keep their ordinary speed"});
    Strings inlining{"--param=max-inline-insns-auto=60", "--param=max-inline-insns-single=400",
                     "--param=inline-unit-growth=100"};
    std::erase_if(inlining, [&](const std::string& flag) { return code.sets_option(flag.substr(flag.find('=') + 1)); });
    if (!inlining.empty()) flags.push_back({inlining, both, "GCC's usual limits keep it from inlining many hot calls"});
    for (auto& flag : flags | std::views::drop(first)) flag.reach = InjectedFlag::Reach::trained;
  }
  if (code.instrument || code.profile) {
    flags.push_back(
        {{"--param=profile-func-internal-id=1"}, compile, "a function's number must not depend on its file's path"});
    flags.push_back({{"-ftest-coverage"}, compile, "lists the functions by name, to match them with the profile"});
    flags.back().is_portable = false;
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
  const Traits& traits() const override {
    static const Traits traits{.title = "GCC",
                               .c_name = "gcc",
                               .cxx_name = "g++",
                               .thin_lto_title = "link-time optimization",
                               .counter_runtime = "gcov-rescue.c",
                               .profiles = {ProfileKind::gcc},
                               .has_llvm_back_end = false,
                               .notices_shared_counters = false};
    return traits;
  }
  InjectedFlags flags(const CodeOptions& code) const override { return gcc_flags(code); }
  // GCC's counters have no section of their own, but each instrumented object holds the name of its .gcda file.
  bool is_instrumented(const fs::path& binary) const override { return contains(read_file(binary), ".gcda"); }
  Strings flags_against_the_profile() const override { return {"-fno-profile-use", "-fno-branch-probabilities"}; }
  std::string translate(const std::string& flag) const override {
    static const std::map<std::string, std::string> spellings{{"-flto=thin", "-flto"},
                                                              {"-flto=full", "-flto"},
                                                              {"-gline-tables-only", "-g1"},
                                                              {"-fcolor-diagnostics", ""},
                                                              {"-Qunused-arguments", ""}};
    return spellings.contains(flag) ? spellings.at(flag) : flag;
  }
  Strings launcher_options(const CodeOptions& code, const Workspace& /*workspace*/) const override {
    return {"--gcc=" + (code.directory / "build").string(), "--profile=" + code.split_profile().string()};
  }
};

}  // namespace

const Compiler& gcc_compiler() {
  static const Gcc instance;
  return instance;
}

}  // namespace pgo
