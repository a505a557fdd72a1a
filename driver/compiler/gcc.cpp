#include "driver/compiler/flags.hpp"

namespace pgo {
namespace {

InjectedFlags gcc_flags(const CodeOptions& code) {
  using enum InjectedFlag::Step;
  FlagList list;
  if (code.has_lto() && !code.prefix_map().empty())
    list.add_unportable(link, {code.prefix_map()}, "the same, for the code that GCC generates at link time");
  if (code.lto == "off") list.add(both, {"-fno-lto"}, "\"lto\" is off");
  if (code.has_lto()) {
    list.add(both, {"-flto=auto"}, "optimize across files");
    list.add(compile, {"-ffat-lto-objects"}, "any archiver and any linker can then use a static library");
  }
  if (code.instrument) {
    list.add(both, {"-fprofile-generate"}, "count what runs");
    if (code.atomic)
      list.add(compile, {"-fprofile-update=prefer-atomic"}, "threads would lose counts (\"atomic\": false is faster)");
    // libtool links C++ with -nostdlib, and its own -lc comes too early for this object.
    list.add(link, {code.live_counters(), "-Wl,--wrap=_exit,--wrap=_Exit,--wrap=open,--wrap=fclose", "-lc"},
             "writes the counts also at a signal, at _exit and in a sandbox");
  }
  if (code.profile) {
    list.reach = InjectedFlag::Reach::trained;
    list.add(both, {"-fprofile-use", "-fprofile-correction"}, "the profile from " + code.profile->stage);
    list.add(compile, {"-Wno-missing-profile", "-Wno-coverage-mismatch"}, "the max_stale gate judges mismatches");
    if (!code.shrinks_untrained)
      list.add(both, {"-fprofile-partial-training"}, "functions that the training missed keep their ordinary speed");
    Strings inlining{"--param=max-inline-insns-auto=60", "--param=max-inline-insns-single=400",
                     "--param=inline-unit-growth=100"};
    std::erase_if(inlining, [&](const std::string& flag) { return code.sets_option(flag.substr(flag.find('=') + 1)); });
    if (!inlining.empty()) list.add(both, inlining, "GCC's usual limits keep it from inlining many hot calls");
    list.reach = InjectedFlag::Reach::all;
  }
  if (code.instrument || code.profile) {
    list.add(compile, {"--param=profile-func-internal-id=1"}, "a function's number must not depend on its file's path");
    list.add_unportable(compile, {"-ftest-coverage"}, "lists the functions by name, to match them with the profile");
  }
  if (code.instrument || code.profile || code.has_lto())
    list.add(both, {"-Wno-error"}, "GCC finds new warnings in code that it inlines differently");
  if (const std::string* by = code.required.asker_of(Need::relocations))
    list.add(both, {"-fno-reorder-blocks-and-partition"}, *by + " cannot handle functions that GCC has split");
  return list.flags;
}

class Gcc : public Compiler {
 public:
  Gcc()
      : Compiler({.title = "GCC",
                  .c_name = "gcc",
                  .cxx_name = "g++",
                  .thin_lto_title = "link-time optimization",
                  .counter_runtime = "gcov-rescue.c",
                  .profiles = {ProfileKind::gcc},
                  .flags_against_the_profile = {"-fno-profile-use", "-fno-branch-probabilities"},
                  .has_llvm_back_end = false,
                  .notices_shared_counters = false}) {}
  InjectedFlags flags(const CodeOptions& code) const override { return gcc_flags(code); }
  // GCC's counters have no section of their own, but each instrumented object holds the name of its .gcda file.
  bool is_instrumented(const fs::path& binary) const override { return contains(read_file(binary), ".gcda"); }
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
