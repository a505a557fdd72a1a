#include "driver/compiler/flags.hpp"
#include "driver/compiler/front_end_cache.hpp"
#include "driver/formats/elf.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

using enum InjectedFlag::Step;

constexpr const char* at_link_time = "the same, for the passes that run at link time";

class ClangFlags : private FlagList {
 public:
  explicit ClangFlags(const CodeOptions& code) : code_(code) {}

  InjectedFlags derive() {
    if (code_.stands_in_for_gcc > 0) add_habits_of_gcc();
    add_lto();
    if (code_.instrument) add_instrumentation(*code_.instrument);
    if (code_.has_unknown_rules)
      add_unportable(link, {"-Qunused-arguments"}, "a Makefile often gives its compile flags to the link too");
    reach = InjectedFlag::Reach::trained;
    if (code_.profile && has_counters(code_.profile->kind)) add_counter_profile(*code_.profile);
    if (code_.profile && code_.profile->kind == ProfileKind::sample) add_sample_profile(*code_.profile);
    return flags;
  }

 private:
  // Where the recipe leaves it open, the project may turn LTO on itself. Only lld accepts LTO's options without it.
  bool may_have_lto() const { return code_.has_lto() || (code_.lto.empty() && code_.use_lld); }

  // Under LTO, context-sensitive counters are placed and read inside the linker.
  void add_llvm_option(const std::string& option, const std::string& reason) {
    add(compile, {"-mllvm", option}, reason);
    const bool context_sensitive = code_.instrument == ProfileKind::cs || code_.uses(ProfileKind::cs);
    if (may_have_lto() && context_sensitive) add(link, {"-Wl,-plugin-opt=" + option}, at_link_time);
  }
  // Adds an optional tuning flag, unless the recipe sets the same option.
  void add_tuning(const std::string& option, const std::string& reason) {
    if (code_.sets_option(option)) return;
    add(compile, {"-mllvm", option}, reason);
    if (may_have_lto()) add(link, {"-Wl,-plugin-opt=" + option}, at_link_time);
  }

  void add_habits_of_gcc() {
    add(compile, {"-fsemantic-interposition"},
        "as with GCC, a program may replace a C library's function, unless the project rules that out");
    if (code_.stands_in_for_gcc < 14)
      add_unportable(compile, {"-fclang-abi-compat=17"}, "templates get the names that your GCC gives them");
  }

  void add_lto() {
    if (code_.lto == "off") add(both, {"-fno-lto"}, "\"lto\" is off");
    if (code_.has_lto()) add(both, {"-flto=" + code_.lto}, "optimize across files");
    if (code_.has_lto() && code_.has_unknown_rules)
      add(both, {"-ffat-lto-objects"}, "a rule may read an object file, and expect machine code there");
    if (code_.lto == "thin" && code_.use_lld) {
      add_unportable(link, {"-Xlinker", "--thinlto-cache-dir=" + code_.lto_cache().string()},
                     "a relink redoes only what changed");
    }
  }

  void add_instrumentation(ProfileKind kind) {
    const std::string place = code_.stray_profiles();
    const std::string reason = "count what runs; the path serves workloads that clear their environment";
    if (kind == ProfileKind::frontend)
      add(both, {fmt::format("-fprofile-instr-generate={}/%m.profraw", place)}, reason);
    else
      add(both, {(kind == ProfileKind::cs ? "-fcs-profile-generate=" : "-fprofile-generate=") + place}, reason);

    if (!code_.profile_runtime.empty()) {
      add(link, {"-noprofilelib", "-Wl,--whole-archive", code_.profile_runtime, "-Wl,--no-whole-archive"},
          "the profile runtime that the recipe names");
    }
    if (code_.atomic)
      add(compile, {"-fprofile-update=atomic"},
          "threads would lose counts; unless the recipe asks for it, a program with one thread does without");
    if (code_.atomic && kind == ProfileKind::cs) {
      add_llvm_option("-instrprof-atomic-counter-update-all",
                      "context-sensitive counters do not heed -fprofile-update");
    }
    if (!code_.atomic)
      add_llvm_option("-do-counter-promotion=false", "a counter in a register would be lost at _exit or a kill");
    add_llvm_option("-runtime-counter-relocation", "lets the counters live in a file");
    add(link, {code_.live_counters(), "-Wl,--wrap=__llvm_profile_instrument_target"},
        "puts them there, so that they survive a kill, _exit or a sandbox");
    if (kind != ProfileKind::frontend) {
      add_llvm_option(fmt::format("-vp-counters-per-site={}", code_.value_counters),
                      "room for the targets of indirect calls");
    }
  }

  void add_counter_profile(const ProfileUse& profile) {
    add(both, {"-fprofile-use=" + profile.file}, "the profile from " + profile.stage);
    add(compile,
        {"-Wno-error=backend-plugin", "-Wno-error=profile-instr-out-of-date", "-Wno-error=profile-instr-unprofiled"},
        "the max_stale gate judges mismatches, not the project's -Werror");
    if (!code_.shrinks_untrained)
      add_tuning("-pgso=false", "branches that the training missed keep their ordinary speed");
    for (const char* option : {"-tail-dup-size=6", "-tail-dup-placement-threshold=6"})
      add_tuning(option, "copy short blocks in place of jumping to them");
    if (profile.kind != ProfileKind::frontend) {
      add_unportable(compile, {"-mllvm", "-pgo-trace-func-hash="},
                     "lists each function's hash, to measure how much of the profile fits");
    }
  }

  void add_sample_profile(const ProfileUse& profile) {
    add(both, {"-fprofile-sample-use=" + profile.file}, "the profile from " + profile.stage);
    add(compile, {"-fsample-profile-use-profi"}, "infer the counts of blocks that no sample hit");
    if (may_have_lto()) add(link, {"-Wl,-plugin-opt=-sample-profile-use-profi"}, at_link_time);
    add_tuning("-enable-ext-tsp-block-placement", "lay out blocks in a way that tolerates inexact counts");
    add_tuning("-inline-enable-cost-benefit-analysis", "weigh hot calls as instrumented PGO does");
    add(compile, {"-Wno-error=backend-plugin"}, "the max_stale gate judges mismatches, not the project's -Werror");
  }

  const CodeOptions& code_;
};

class Clang : public Compiler {
 public:
  Clang()
      : Compiler({.title = "clang",
                  .c_name = "clang",
                  .cxx_name = "clang++",
                  .thin_lto_title = "ThinLTO",
                  .counter_runtime = "live-counters.c",
                  .profiles = {ProfileKind::ir, ProfileKind::cs, ProfileKind::frontend, ProfileKind::sample},
                  .flags_against_the_profile = {"-fno-profile-use", "-fno-profile-sample-use"},
                  .has_llvm_back_end = true,
                  .notices_shared_counters = true}) {}
  InjectedFlags flags(const CodeOptions& code) const override { return ClangFlags(code).derive(); }
  bool is_instrumented(const fs::path& binary) const override { return require_elf(binary).has_counters(); }
  std::string translate(const std::string& flag) const override {
    constexpr const char* only_for_gcc =
        "^-f(no-)?(ipa-|tree-loop-|graphite|loop-nest-optimize|loop-interchange|devirtualize-at-ltrans|lto-partition=|"
        "var-tracking|use-linker-plugin|sched-pressure|live-range-shrinkage)";
    // With -Werror, clang would fail on their names.
    constexpr const char* warnings_of_gcc =
        "^-W(no-)?(error=)?(stringop-|maybe-uninitialized|restrict$|clobbered|class-memaccess|dangling-pointer|"
        "dangling-reference|use-after-free|logical-op$|duplicated-|trampolines|discarded-qualifiers|alloc-size-larger)";
    return mentions(flag, only_for_gcc) || mentions(flag, warnings_of_gcc) ? "" : flag;
  }
  Strings launcher_options(const CodeOptions& code, const Workspace& workspace) const override {
    Strings options{"--bin=" + workspace.toolchain->bin().string()};
    if (code.profile)
      options.push_back(
          fmt::format("--list={}", to_string(code.uses(ProfileKind::cs) ? ProfileKind::ir : code.profile->kind)));
    if (code.stands_in_for_gcc > 0) options.emplace_back("--like-gcc");
    if (code.has_unique_names()) options.push_back(fmt::format("--optional={}", unique_names_flag));
    if (code.shares_front_end) {
      append(options, {"--share=" + front_end_directory(workspace.shared).string(),
                       "--toolchain=" + hash_text(compiler_identity(workspace)).substr(0, 16)});
    }
    return options;
  }
};

}  // namespace

const Compiler& clang_compiler() {
  static const Clang instance;
  return instance;
}

}  // namespace pgo
