#include "driver/compiler/flags.hpp"

#include "driver/util/hash.hpp"
#include "driver/util/resources.hpp"

namespace pgo {
namespace {

using enum InjectedFlag::Step;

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
      add(link, {"-Wl,-z,separate-code"},
          "as GNU ld: code starts on a page, so the length of a path does not shift it");
    }
    if (const std::string map = code_.prefix_map(); !map.empty()) {
      flags_.push_back({{map},
                        compile,
                        "keeps the work directory out of the binaries, and lets builds share the front end",
                        InjectedFlag::Unless::prefix_map});
    }
    if (!code_.bundle_root.empty() && !contains(code_.bundle_root.string(), "=")) {
      add(compile, {fmt::format("-fmacro-prefix-map={}/=/", code_.bundle_root.string())},
          "__FILE__ as it was where the bundle was made")
          .is_portable = false;
    }
    if (const auto& [copy, original] = code_.source_copy; !copy.empty() && !contains(copy.string(), "=")) {
      add(compile, {fmt::format("-ffile-prefix-map={}={}", copy.string(), original.string())},
          "names the source, and not the copy that is compiled")
          .is_portable = false;
    }
    std::ranges::copy(code_.compiler().flags(code_), std::back_inserter(flags_));
    add_for_later_stages();
    add_for_programs();
    return flags_;
  }

 private:
  const std::string* asked(Need need) const { return code_.required.asker_of(need); }
  InjectedFlag& add(InjectedFlag::Step step, Strings arguments, std::string reason) {
    return flags_.emplace_back(InjectedFlag{std::move(arguments), step, std::move(reason)});
  }

  void add_for_programs() {
    using enum InjectedFlag::Reach;
    if (!code_.program_flags.empty()) add(compile, code_.program_flags, "for executables only").reach = executables;
    if (has(code_.program_flags, "-fno-pie"))
      add(link, {"-no-pie"}, "their objects allow nothing else").reach = executables;
    if (!code_.program_link_flags.empty())
      add(link, code_.program_link_flags, "for the optimized programs only").reach = programs;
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
      add(compile, {unique_names_flag}, "tells static functions of one name apart in samples").is_portable = false;
    if (const std::string* by = asked(Need::dwarf_4)) {
      add(compile, {"-fdebug-default-version=4"}, fmt::format("the converter of {} reads no later DWARF", *by));
    }
    if (const std::string* by = asked(Need::relocations)) {
      add(link, {"-Wl,-q"}, fmt::format("{} needs relocations to move functions", *by)).is_portable = false;
      add(link, {code_.object_of(spare_header_source)}, "a spare program header, so that BOLT's result survives strip")
          .is_portable = false;
    }
    if (const std::string* by = asked(Need::build_id)) {
      add(link, {"-Wl,--build-id=sha1"}, fmt::format("{} knows the binaries by their build ids", *by));
    }
  }

  const CodeOptions& code_;
  InjectedFlags flags_;
};

}  // namespace

fs::path CodeOptions::object_of(const fs::path& source) const {
  return directory / fmt::format("{}-{}.o", source.stem().string(),
                                 hash_text(embedded_files().at("caches/" + source.string())).substr(0, 8));
}

bool CodeOptions::sets_option(std::string_view option) const {
  return contains(join(concatenated({flags, link_flags}), " "), option.substr(0, option.rfind('=')));
}

std::string CodeOptions::prefix_map() const {
  // A prefix map ends at its first "=".
  if (directory.empty() || contains(directory.string(), "=")) return "";
  return fmt::format("-ffile-prefix-map={}=.", (directory / "build").string());
}

// The names must be spelled as the profile has them.
bool CodeOptions::has_unique_names() const {
  if (has(flags, "-fno-unique-internal-linkage-names")) return false;
  return uses(ProfileKind::sample) ? profile && profile->has_unique_names : required.has(Need::line_tables);
}

FlagPlan plan_flags(const CodeOptions& code) {
  if (code.as_is) return {};
  return {FlagList(code).derive(), code.profile ? code.profile->untrained_targets : Strings{}, code.programs};
}

}  // namespace pgo
