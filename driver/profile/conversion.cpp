#include "driver/profile/conversion.hpp"

#include "driver/formats/fdata.hpp"
#include "driver/formats/sample_text.hpp"
#include "driver/tools/converters.hpp"
#include "driver/tools/profdata.hpp"

namespace pgo {
namespace {

// Hardware records always hold a few traces that fit nothing, from interrupts and signal handlers.
constexpr double doubtful_mismatch = 0.1;

ProfileData for_autofdo(const SampleTally& tally, const Conversion& conversion, const Toolchain& toolchain,
                        Runner& runner, Findings& findings) {
  Paths parts;
  for (const auto& binary : tally.binaries()) {
    if (binary.observations == 0) continue;
    if (!binary.facts.has_line_tables()) {
      fail(codes::no_line_tables,
           fmt::format("{} has no line tables, so its samples cannot be traced to the source", binary.file.string()),
           "Name the unstripped file, built with -gline-tables-only -fdebug-info-for-profiling.");
    }
    const fs::path part = conversion.directory / fmt::format("part-{}.txt", parts.size());
    convert_for_autofdo(binary, conversion.converter, toolchain, runner, part);
    if (!is_file(part) || fs::is_empty(part)) {
      fail(codes::empty_profile,
           fmt::format("{} made an empty profile from {} in {}", conversion.converter,
                       counted(binary.observations, "sample"), binary.file.string()),
           conversion.converter == google_converter
               ? "Older releases of it read only DWARF 4. Remove \"converter\" to use llvm-profgen."
               : "The samples fell in code without enough debug information. Compile that with -gline-tables-only "
                 "-fdebug-info-for-profiling.");
    }
    if (const size_t garbled = conversion.converter == google_converter ? drop_garbled_functions(part) : 0) {
      findings.push_back(
          warning(codes::corrupt_profile,
                  fmt::format("create_llvm_prof garbled the names of {} in {}; their samples are left out",
                              counted(garbled, "inlined function"), binary.file.string()),
                  "Use a later release of it, or remove \"converter\" to use llvm-profgen."));
    }
    parts.push_back(part);
  }
  return merge_sample_profiles(parts, conversion.directory, toolchain, runner);
}

ProfileData for_bolt(const SampleTally& tally, const Conversion& conversion, const Toolchain& toolchain, Runner& runner,
                     Findings& findings) {
  std::map<std::string, FdataSum> sums;
  for (size_t i = 0; i < tally.binaries().size(); ++i) {
    const BinarySamples& binary = tally.binaries()[i];
    if (binary.observations == 0) continue;
    if (!binary.facts.has_symbols())
      fail(codes::no_symbols, fmt::format("{} is stripped", binary.file.string()),
           "Name the unstripped file: its build id is the same.");
    const fs::path part = conversion.directory / "part.fdata";
    if (const double mismatched = convert_for_bolt(binary, toolchain, runner, part); mismatched > doubtful_mismatch) {
      findings.push_back(warning(codes::stale_profile,
                                 fmt::format("{} of the recorded paths do not fit the code of {}",
                                             format_percent(mismatched), binary.file.string()),
                                 "Name the very file that was recorded."));
    }
    sums[conversion.targets.empty() ? "" : conversion.targets[i]].add(part);
    fs::remove(part);
  }
  return profile_of_sums(sums, conversion.directory);
}

}  // namespace

ProfileData convert_samples(const SampleTally& tally, const Conversion& conversion, const Toolchain& toolchain,
                            Runner& runner, Findings& findings) {
  if (tally.observations() == 0) return {conversion.kind};
  runner.progress().activity("converting the samples");
  ProfileData profile = conversion.kind == ProfileKind::bolt
                            ? for_bolt(tally, conversion, toolchain, runner, findings)
                            : for_autofdo(tally, conversion, toolchain, runner, findings);
  profile.observations = tally.observations();
  profile.architecture = tally.binaries()[0].facts.architecture;
  return profile;
}

ProfileData merge_sample_profiles(const Paths& files, const fs::path& directory, const Toolchain& toolchain,
                                  Runner& runner) {
  const fs::path merged = directory / "merged.afdo";
  return {ProfileKind::sample, {{"", merged}}, Profdata(toolchain, runner, directory).merge_samples(files, merged)};
}

Finding addresses_only(ProfileKind kind, Severity severity) {
  return make_finding(severity, codes::no_branch_records,
                      kind == ProfileKind::bolt
                          ? "the samples hold no branch records, so BOLT will probably gain little or nothing"
                          : "the samples hold no branch records; expect about half of the usual gain",
                      "Train with \"method\": \"auto\", or record with `perf record -j any,u` or `pgo-driver record`.");
}

std::string read_converter(const Fields& fields, bool applies) {
  const auto converter = fields.choice("converter", {default_converter, google_converter});
  if (converter && !applies) fields.complain("converter", "is only for AutoFDO", "Remove the key.");
  return converter.value_or(default_converter);
}

Strings converter_tools(ProfileKind kind, const std::string& converter) {
  if (kind == ProfileKind::bolt) return {"llvm-bolt"};
  return kind == ProfileKind::sample && converter == default_converter ? Strings{parts::profile_tool, converter}
                                                                       : Strings{parts::profile_tool};
}

Findings check_converter(const std::string& converter) {
  if (converter != google_converter || find_program(converter)) return {};
  return {error(codes::missing_tool, "create_llvm_prof is not on PATH",
                "Install it (Debian, Ubuntu: apt install autofdo), or remove \"converter\".")};
}

}  // namespace pgo
