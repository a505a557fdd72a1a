#include "driver/compiler/flags.hpp"

#include "driver/compiler/gcc_flags.hpp"
#include "driver/util/hash.hpp"
#include "driver/util/resources.hpp"

namespace pgo {
namespace {

using enum InjectedFlag::Step;

constexpr const char* at_link_time = "the same, for the passes that run at link time";

class FlagList {
 public:
  explicit FlagList(const CodeOptions& code) : code_(code) {}

  InjectedFlags derive() {
    if (!code_.flags.empty()) add(compile, code_.flags, "from the recipe");
    if (!code_.link_flags.empty()) add(link, code_.link_flags, "from the recipe");
    if (code_.use_lld) add(link, {"-fuse-ld=lld"}, "the linker of the same release, in every stage alike");
    if (code_.use_lld) {
      add(link, {"-Wl,-z,nostart-stop-gc", "-Wl,--undefined-version"},
          "as GNU ld: keep sections that __start_ symbols name, and accept version scripts with unknown names");
    }
    // A prefix map ends at its first "=".
    if (!code_.directory.empty() && !contains(code_.directory.string(), "=")) {
      flags_.push_back({{fmt::format("-ffile-prefix-map={}=.", (code_.directory / "build").string())},
                        compile,
                        "keeps the work directory out of the binaries, and lets builds share the front end",
                        InjectedFlag::Unless::prefix_map});
    }
    if (!code_.bundle_root.empty() && !contains(code_.bundle_root.string(), "=")) {
      add(compile, {fmt::format("-fmacro-prefix-map={}/=/", code_.bundle_root.string())},
          "__FILE__ as it was where the bundle was made");
    }
    if (code_.is_gcc && has_lto() && !flags_.empty() && flags_.back().unless == InjectedFlag::Unless::prefix_map)
      add(link, flags_.back().arguments, "the same, for the code that GCC generates at link time");
    if (code_.is_gcc)
      std::ranges::copy(gcc_flags(code_), std::back_inserter(flags_));
    else
      add_clang_flags();
    add_for_later_stages();
    return flags_;
  }

 private:
  bool has_lto() const { return code_.lto == "thin" || code_.lto == "full"; }
  // Where the recipe leaves it open, the project may turn LTO on itself. Only lld accepts LTO's options without it.
  bool may_have_lto() const { return has_lto() || (code_.lto.empty() && code_.use_lld); }
  const std::string* asked(Need need) const { return code_.required.asker_of(need); }
  void add(InjectedFlag::Step step, Strings arguments, std::string reason) {
    flags_.push_back({std::move(arguments), step, std::move(reason)});
  }
  // Under LTO, context-sensitive counters are placed and read inside the linker.
  void add_llvm_option(const std::string& option, const std::string& reason) {
    add(compile, {"-mllvm", option}, reason);
    const bool context_sensitive = code_.instrument == ProfileKind::cs || code_.uses(ProfileKind::cs);
    if (may_have_lto() && context_sensitive) add(link, {"-Wl,-plugin-opt=" + option}, at_link_time);
  }
  // A matter of taste, so it gives way to a recipe that sets the same option.
  void add_tuning(const std::string& option, const std::string& reason) {
    if (contains(join(code_.flags, " "), option) || contains(join(code_.link_flags, " "), option)) return;
    add(compile, {"-mllvm", option}, reason);
    if (may_have_lto()) add(link, {"-Wl,-plugin-opt=" + option}, at_link_time);
  }

  void add_clang_flags() {
    add_lto();
    if (code_.instrument) add_instrumentation(*code_.instrument);
    if (code_.profile && has_counters(code_.profile->kind)) add_counter_profile(*code_.profile);
    if (code_.profile && code_.profile->kind == ProfileKind::sample) add_sample_profile(*code_.profile);
  }

  void add_lto() {
    if (code_.lto == "off") add(both, {"-fno-lto"}, "\"lto\" is off");
    if (has_lto()) add(both, {"-flto=" + code_.lto}, "optimize across files");
    if (code_.lto == "thin" && code_.use_lld) {
      add(link, {"-Xlinker", "--thinlto-cache-dir=" + code_.lto_cache().string()}, "a relink redoes only what changed");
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
      add(compile, {"-fprofile-update=atomic"}, "threads would lose counts (\"atomic\": false is faster)");
    if (code_.atomic && kind == ProfileKind::cs) {
      add_llvm_option("-instrprof-atomic-counter-update-all",
                      "context-sensitive counters do not heed -fprofile-update");
    }
    add_llvm_option("-runtime-counter-relocation", "lets the counters live in a file");
    add(link, {code_.live_counters()}, "puts them there, so that they survive a kill, _exit or a sandbox");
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
    if (profile.kind != ProfileKind::frontend) {
      add(compile, {"-mllvm", "-pgo-trace-func-hash="},
          "lists each function's hash, to measure how much of the profile fits");
    }
  }

  void add_sample_profile(const ProfileUse& profile) {
    add(both, {"-fprofile-sample-use=" + profile.file}, "the profile from " + profile.stage);
    add(compile, {"-fsample-profile-use-profi"}, "infer the counts of blocks that no sample hit");
    if (may_have_lto()) add(link, {"-Wl,-plugin-opt=-sample-profile-use-profi"}, at_link_time);
    add_tuning("-enable-ext-tsp-block-placement", "lay out blocks in a way that bears inexact counts");
    add_tuning("-inline-enable-cost-benefit-analysis", "weigh hot calls as instrumented PGO does");
    add(compile, {"-Wno-error=backend-plugin"}, "the max_stale gate judges mismatches, not the project's -Werror");
  }

  void add_for_later_stages() {
    if (const std::string* by = asked(Need::line_tables)) {
      flags_.push_back({{"-gline-tables-only"},
                        compile,
                        fmt::format("{} matches samples to source lines (a -g of the project's own is kept)", *by),
                        InjectedFlag::Unless::debug_info});
      add(compile, {"-fdebug-info-for-profiling"},
          "tells apart the blocks of one line, and names inlined functions in full");
    }
    if (code_.has_unique_names())
      add(compile, {unique_names_flag}, "tells static functions of one name apart in samples");
    if (const std::string* by = asked(Need::dwarf_4)) {
      add(compile, {"-fdebug-default-version=4"}, fmt::format("the converter of {} reads no later DWARF", *by));
    }
    if (const std::string* by = asked(Need::relocations)) {
      add(link, {"-Wl,-q"}, fmt::format("{} needs relocations to move functions", *by));
    }
    if (const std::string* by = asked(Need::build_id)) {
      add(link, {"-Wl,--build-id=sha1"}, fmt::format("{} knows the binaries by their build ids", *by));
    }
  }

  const CodeOptions& code_;
  InjectedFlags flags_;
};

}  // namespace

fs::path CodeOptions::live_counters() const {
  return directory /
         fmt::format("live-counters-{}.o",
                     hash_text(embedded_files().at(fmt::format("caches/{}", live_counters_source()))).substr(0, 8));
}

fs::path CodeOptions::split_profile() const {
  if (!profile) return {};
  return directory / "profile" / hash_text(profile->file + Json(exclusions.profile_functions).dump()).substr(0, 16);
}

// The names must be spelled as the profile has them.
bool CodeOptions::has_unique_names() const {
  if (has(flags, "-fno-unique-internal-linkage-names")) return false;
  return uses(ProfileKind::sample) ? profile && profile->has_unique_names : required.has(Need::line_tables);
}

InjectedFlags derive_flags(const CodeOptions& code) { return code.as_is ? InjectedFlags{} : FlagList(code).derive(); }

Strings arguments_for(const InjectedFlags& flags, InjectedFlag::Step step) {
  Strings arguments;
  for (const auto& flag : flags) {
    if (flag.unless == InjectedFlag::Unless::never && (flag.step == step || flag.step == both))
      append(arguments, flag.arguments);
  }
  return arguments;
}

}  // namespace pgo
