#include "driver/profile/recordings.hpp"

#include <algorithm>

#include "driver/formats/sample_export.hpp"
#include "driver/profile/conversion.hpp"
#include "driver/tools/perf.hpp"

namespace pgo {
namespace {

// With fewer samples in all, a binary may have run and been missed.
constexpr uint64_t telling_samples = 100;

void check_binaries(const SampleTally& tally) {
  for (const auto& binary : tally.binaries()) {
    const std::string name = binary.file.string();
    if (binary.facts.has_counters()) {
      fail(codes::unsuitable_binary, name + " is instrumented, so its samples describe its counters",
           "Record a build without -fprofile-generate.");
    }
    if (binary.facts.was_bolted()) {
      fail(codes::unsuitable_binary, name + " has been through BOLT, which moved its code",
           "Record the binary as it came from the linker.");
    }
  }
}

// Samples by the file that they fell in.
ProfileCounts counts_by_file(const SampleTally& tally) {
  ProfileCounts counts;
  for (const auto& [file, seen] : tally.seen_files()) counts.push_back({fs::path(file).filename(), 0, seen.samples});
  return counts;
}

[[noreturn]] void explain_no_match(const SampleTally& tally) {
  const BinarySamples& binary = tally.binaries()[0];
  const std::string name = binary.file.string();
  Strings others;
  bool has_ids = false;
  const ProfileCounts counts = counts_by_file(tally);
  for (const auto& file : hottest(counts, 3)) others.push_back(file.name);
  const std::string fell_in = "the samples fell in " + join(others, ", ");
  if (binary.facts.build_id.empty() && !counts.empty()) {
    fail(codes::no_build_id, fmt::format("{} has no build id, and {}", name, fell_in),
         "Link with -Wl,--build-id=sha1, and record again.");
  }
  for (const auto& [file, seen] : tally.seen_files()) {
    has_ids = has_ids || !seen.build_id.empty();
    if (fs::path(file).filename() != binary.file.filename() || seen.build_id.empty()) continue;
    fail(codes::build_id_mismatch,
         fmt::format("the recording is of a build with the id {}, and {} has {}", seen.build_id, name,
                     binary.facts.build_id),
         "Name the very file that was recorded. Its profile can then serve a newer build.");
  }
  if (total_count(counts) < telling_samples) {
    fail(codes::empty_profile,
         fmt::format("the recording holds {}, and none in {}", counted(total_count(counts), "sample"), name),
         "Record a longer run.");
  }
  if (!has_ids) {
    fail(codes::no_build_id,
         fmt::format("the recording has no build ids, and {}, not in {}", fell_in, binary.file.filename().string()),
         "Give the binary the name that it was recorded under, or use the perf.data itself.");
  }
  fail(codes::build_id_mismatch,
       fmt::format("{}, and none has the build id of {} ({})", fell_in, name, binary.facts.build_id),
       "Name the very file that was recorded.");
}

}  // namespace

ProfileData import_recordings(const Paths& files, const ImportRequest& request, Runner& runner, Findings& findings) {
  const ProfileKind kind = request.purpose == "bolt" ? ProfileKind::bolt : ProfileKind::sample;
  if (request.binaries.empty() && request.needs_file) {
    fail(codes::invalid_recipe,
         fmt::format("{} is a recording, which means nothing without its binary", files[0].string()),
         R"(Add "binaries": ["the/file/that/ran"].)");
  }
  SampleTally tally(request.binaries);
  check_binaries(tally);
  bool has_named_files = false;
  for (const auto& file : files) {
    const bool aggregated = read_profile_header(file).format == ProfileFormat::preaggregated;
    has_named_files = has_named_files || !aggregated;
    if (aggregated)
      tally.add_preaggregated(file);
    else
      perf::read(file, [&](const AddressSpaces& spaces, const Sample& sample) { tally.add(spaces, sample); }, runner);
  }
  if (!request.binaries.empty() && tally.observations() == 0) explain_no_match(tally);
  if (!tally.has_branches() && !tally.seen_files().empty()) findings.push_back(addresses_only(kind, Severity::warning));
  for (const auto& binary : tally.binaries()) {
    if (!binary.matched_by_name) continue;
    findings.push_back(
        warning(codes::no_build_id,
                fmt::format("the recording has no build id for {}, so nothing proves that it is of this build",
                            binary.file.string()),
                has_named_files ? "Link with -Wl,--build-id=sha1, and give the perf.data or its PERFTEXT. With -z, "
                                  "record with --buildid-mmap too."
                                : "Put the build id in front of each address."));
  }
  if (request.needs_file)
    return convert_samples(tally, {kind, request.converter, request.directory}, request.toolchain(), runner, findings);

  ProfileData profile{kind};
  profile.is_recording = true;
  if (request.binaries.empty()) profile.counts = counts_by_file(tally);
  for (const auto& binary : tally.binaries()) {
    const ProfileCounts counts = counts_by_symbol(binary);
    if (binary.observations > 0 && !binary.facts.has_symbols())
      fail(codes::no_symbols, binary.file.string() + " is stripped",
           "Name the unstripped file: its build id is the same.");
    profile.counts.insert(profile.counts.end(), counts.begin(), counts.end());
    if (binary.observations == 0 || binary.facts.has_line_tables()) continue;
    findings.push_back(
        warning(codes::no_line_tables,
                binary.file.string() + " has no line tables, so the recording can serve BOLT but not AutoFDO",
                "Compile it with -gline-tables-only -fdebug-info-for-profiling."));
  }
  return profile;
}

}  // namespace pgo
