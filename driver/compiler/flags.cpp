#include "driver/compiler/flags.hpp"

#include "driver/util/hash.hpp"
#include "driver/util/resources.hpp"

namespace pgo {
namespace {

using enum InjectedFlag::Step;

void add_prefix_maps(const CodeOptions& code, FlagList& list) {
  if (const std::string map = code.prefix_map(); !map.empty()) {
    const char* reason = "keeps the work directory out of the binaries, and lets builds share the front end";
    list.add(compile, {map}, reason).unless = InjectedFlag::Unless::prefix_map;
  }
  if (!code.bundle_root.empty() && !contains(code.bundle_root.string(), "=")) {
    list.add_unportable(compile, {fmt::format("-fmacro-prefix-map={}/=/", code.bundle_root.string())},
                        "__FILE__ as it was where the bundle was made");
  }
  if (const auto& [copy, original] = code.source_copy; !copy.empty() && !contains(copy.string(), "=")) {
    list.add_unportable(compile, {fmt::format("-ffile-prefix-map={}={}", copy.string(), original.string())},
                        "names the source, and not the copy that is compiled");
  }
}

void add_for_later_stages(const CodeOptions& code, FlagList& list) {
  if (const std::string* by = code.required.asker_of(Need::line_tables)) {
    const std::string reason = *by + " matches samples to source lines (a -g of the project's own is kept)";
    list.add(compile, {"-gline-tables-only"}, reason).unless = InjectedFlag::Unless::debug_info;
    list.add(compile, {"-fdebug-info-for-profiling"},
             "tells apart the blocks of one line, and names inlined functions in full");
  }
  if (code.has_unique_names())
    list.add_unportable(compile, {unique_names_flag}, "tells static functions of one name apart in samples");
  if (const std::string* by = code.required.asker_of(Need::dwarf_4))
    list.add(compile, {"-fdebug-default-version=4"}, fmt::format("the converter of {} reads no later DWARF", *by));
  if (const std::string* by = code.required.asker_of(Need::relocations)) {
    list.add_unportable(link, {"-Wl,-q"}, *by + " needs relocations to move functions");
    list.add_unportable(link, {code.object_of(spare_header_source)},
                        "a spare program header, so that BOLT's result survives strip");
  }
  if (const std::string* by = code.required.asker_of(Need::build_id))
    list.add(link, {"-Wl,--build-id=sha1"}, *by + " knows the binaries by their build ids");
}

void add_for_programs(const CodeOptions& code, FlagList& list) {
  list.reach = InjectedFlag::Reach::executables;
  if (!code.program_flags.empty()) list.add(compile, code.program_flags, "for executables only");
  if (has(code.program_flags, "-fno-pie")) list.add(link, {"-no-pie"}, "their objects allow nothing else");
  list.reach = InjectedFlag::Reach::programs;
  if (!code.program_link_flags.empty()) list.add(link, code.program_link_flags, "for the optimized programs only");
}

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
  FlagList list;
  if (!code.flags.empty()) list.add(compile, code.flags, "from the recipe");
  if (!code.link_flags.empty()) list.add(link, code.link_flags, "from the recipe");
  if (code.use_lld) {
    list.add(link, {"-fuse-ld=lld"}, "the linker of the same release, in every stage alike");
    list.add(link, {"-Wl,-z,nostart-stop-gc", "-Wl,--undefined-version"},
             "as GNU ld: keep sections that __start_ symbols name, and accept version scripts with unknown names");
    list.add(link, {"-Wl,-z,separate-code"},
             "as GNU ld: code starts on a page, so the length of a path does not shift it");
  }
  add_prefix_maps(code, list);
  std::ranges::copy(code.compiler().flags(code), std::back_inserter(list.flags));
  add_for_later_stages(code, list);
  add_for_programs(code, list);
  return {list.flags, code.profile ? code.profile->untrained_targets : Strings{}, code.programs};
}

}  // namespace pgo
