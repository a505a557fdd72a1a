#include "driver/profile/import.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/formats/fdata.hpp"
#include "driver/formats/gcov.hpp"
#include "driver/formats/perf_data.hpp"
#include "driver/formats/sample_export.hpp"
#include "driver/profile/conversion.hpp"
#include "driver/tools/perf.hpp"
#include "driver/tools/profdata.hpp"

namespace pgo {
namespace {

constexpr const char* why_empty =
    "A program that is killed or leaves through _exit writes no counts: let a train stage run it.";
// With fewer samples in all, a binary may have run and been missed.
constexpr uint64_t telling_samples = 100;

struct Sorted {
  Paths files;
  std::set<ProfileKind> kinds;
  Paths recordings;
};

// llvm-profdata would merge empty files and mixed kinds without a word.
Sorted sort_out(const ImportRequest& request, Findings& findings) {
  Sorted sorted;
  Strings empty;
  std::string purpose = request.purpose;
  for (const auto& file : request.files) {
    // The file "data" stands for its whole directory.
    if (is_perf_thread_file(file)) continue;
    const ProfileHeader header = read_profile_header(file);
    // It is read along with its .gcda file.
    if (header.format == ProfileFormat::gcno && request.files.size() > 1) continue;
    if (!header.unusable.empty()) {
      fail(codes::wrong_profile_kind, fmt::format("{} is {}", file.string(), header.unusable),
           "The file may well be sound, but no stage can use it. Give a profile of -fprofile-generate, a sample "
           "profile, fdata or a recording.");
    }
    const std::string is = fmt::format("{} is {}", file.string(), describe(header.format));
    if (header.format == ProfileFormat::empty) {
      empty.push_back(file);
      continue;
    }
    if (header.format == ProfileFormat::unknown)
      fail(codes::corrupt_profile, is, "Check the path, and that the file was copied whole.");
    if (is_recording(header.format)) {
      if (purpose == "pgo")
        fail(codes::wrong_profile_kind, is + ", which is for autofdo or bolt, not for pgo", R"(Add "for": "autofdo".)");
      sorted.recordings.push_back(file);
      continue;
    }
    if (!header.kind) fail(codes::wrong_profile_kind, is, "Give a profile or a recording.");
    if (purpose.empty()) purpose = purpose_of(*header.kind);
    if (purpose != purpose_of(*header.kind)) {
      fail(codes::wrong_profile_kind,
           fmt::format("{}, which is for {}, not for {}", is, purpose_of(*header.kind), purpose),
           fmt::format("Import it in a stage of its own, with \"for\": \"{}\".", purpose_of(*header.kind)));
    }
    sorted.kinds.insert(*header.kind);
    sorted.files.push_back(file);
  }
  if (sorted.kinds.contains(ProfileKind::frontend) && sorted.kinds.size() > 1) {
    fail(codes::wrong_profile_kind, "the files mix front-end and IR profiles, which count different things",
         "Use files from one kind of instrumented build.");
  }
  if (sorted.kinds.contains(ProfileKind::gcc) && sorted.kinds.size() > 1)
    fail(codes::wrong_profile_kind, "the files mix profiles of GCC and of clang",
         "Use files from one kind of instrumented build.");
  const std::string message = empty.empty()
                                  ? "none of the files holds counts"
                                  : fmt::format("{} {} empty", join_some(empty), empty.size() == 1 ? "is" : "are");
  if (!sorted.files.empty() && !sorted.recordings.empty()) {
    fail(codes::wrong_profile_kind,
         fmt::format("{} is a raw recording, and {} a finished profile", sorted.recordings[0].string(),
                     sorted.files[0].string()),
         "Give only recordings, or only profiles.");
  }
  if (sorted.files.empty() && sorted.recordings.empty()) {
    fail(codes::empty_profile, message,
         purpose == "pgo" ? why_empty
                          : fmt::format("{} A converter writes nothing for samples without branch records, or of "
                                        "another binary: give the recording itself.",
                                        why_empty));
  }
  if (!empty.empty()) findings.push_back(warning(codes::lost_counts, message, why_empty));
  return sorted;
}

ProfileData import_counters(const ImportRequest& request, const Sorted& sorted, Runner& runner) {
  const Profdata profdata(request.toolchain(), runner, request.directory);
  const fs::path merged = request.directory / "merged.profdata";
  std::vector<Profdata::Input> inputs;
  for (const auto& file : sorted.files) inputs.push_back({file});
  profdata.merge(inputs, merged);

  ProfileData profile{*sorted.kinds.rbegin(), {{"", merged}}, {}, profdata.build_ids(merged)};
  CounterProfile read = profdata.read({{merged}});

  if (total_count(read.functions) == 0 && total_count(read.context_sensitive) > 0) {
    fail(codes::wrong_profile_kind, "the profile holds only context-sensitive counts, which clang ignores on their own",
         "Merge it with the first-stage profile that its build used: name both files.");
  }
  profile.counts = std::move(read.functions);
  return profile;
}

ProfileData import_fdata(const ImportRequest& request, const Sorted& sorted, Runner& runner) {
  if (!request.needs_file && sorted.files.size() == 1) {
    return {ProfileKind::bolt, {{"", sorted.files[0]}}, read_fdata_counts(sorted.files[0])};
  }
  FdataSum sum;
  for (const auto& file : sorted.files) sum.add(file);
  const fs::path merged = request.directory / "merged.fdata";
  sum.write(merged);
  runner.journal("# merge the imported files, as merge-fdata does");
  return {ProfileKind::bolt, {{"", merged}}, read_fdata_counts(merged)};
}

ProfileData import_gcov(const ImportRequest& request, const Sorted& sorted) {
  GcovProfile sum;
  for (const auto& file : sorted.files) {
    // With -fprofile-generate=DIR, GCC puts the object's whole path into the name, with "#" for "/".
    const fs::path object = fs::path(replace_all(file.string(), "#", "/")).replace_extension();
    if (read_profile_header(file).format == ProfileFormat::gcda)
      sum.add_gcda(file, fs::path(file).replace_extension(".gcno"), object);
    else
      sum.add(GcovProfile::load(file));
  }
  const fs::path merged = request.directory / fmt::format("merged{}", gcov_text_ending);
  write_file(merged, sum.to_text());
  return {ProfileKind::gcc, {{"", merged}}, sum.counts()};
}

void check_recorded_binaries(const SampleTally& tally) {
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

// Matches the samples to the request's binaries by build id, and converts them if a file is needed.
ProfileData import_recordings(const Paths& files, const ImportRequest& request, Runner& runner, Findings& findings) {
  const ProfileKind kind = request.purpose == "bolt" ? ProfileKind::bolt : ProfileKind::sample;
  if (request.binaries.empty() && request.needs_file) {
    fail(codes::invalid_recipe,
         fmt::format("{} is a recording, which means nothing without its binary", files[0].string()),
         R"(Add "binaries": ["the/file/that/ran"].)");
  }
  SampleTally tally(request.binaries);
  check_recorded_binaries(tally);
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

void check_build_ids(const ProfileData& profile, const Paths& binaries, Findings& findings) {
  Strings own;
  for (const auto& binary : binaries) {
    const auto facts = read_elf(binary);
    if (!facts || !facts->linked)
      fail(codes::wrong_binary, fmt::format("{} is not an ELF program or library", binary.string()),
           "Name the binary that was profiled.");
    // A counter profile holds the build id of the instrumented binary, so only instrumented binaries are compared.
    if (has_counters(profile.kind) && facts->has_counters()) own.push_back(facts->build_id);
  }
  if (own.empty()) return;
  if (profile.build_ids.empty() || has(own, "")) {
    findings.push_back(warning(codes::no_build_id,
                               "the profile or the binary has no build id, so they cannot be matched",
                               "Link with -Wl,--build-id."));
    return;
  }
  Strings foreign = profile.build_ids;
  std::erase_if(foreign, [&](const auto& id) { return has(own, id); });
  if (foreign.empty()) return;
  const bool all = foreign.size() == profile.build_ids.size();
  findings.push_back(
      make_finding(all ? Severity::error : Severity::warning, codes::build_id_mismatch,
                   fmt::format("the profile {}comes from the build id {}, and the binary has {}", all ? "" : "also ",
                               join_some(foreign, 3), join_some(own, 3)),
                   "Name each binary and library that was profiled, and drop files that older builds left."));
}

}  // namespace

std::string_view purpose_of(ProfileKind kind) {
  if (has_counters(kind)) return "pgo";
  return kind == ProfileKind::bolt ? "bolt" : "autofdo";
}

ProfileKind read_purpose(const Fields& fields) {
  const std::string purpose = fields.choice("for", {"pgo", "autofdo", "bolt"}).value_or("pgo");
  if (purpose == "pgo") return ProfileKind::ir;
  return purpose == "bolt" ? ProfileKind::bolt : ProfileKind::sample;
}

ProfileData import_profiles(const ImportRequest& request, Runner& runner, Findings& findings) {
  const Sorted sorted = sort_out(request, findings);
  ProfileData profile;
  if (!sorted.recordings.empty())
    profile = import_recordings(sorted.recordings, request, runner, findings);
  else if (sorted.kinds.contains(ProfileKind::bolt))
    profile = import_fdata(request, sorted, runner);
  else if (sorted.kinds.contains(ProfileKind::gcc))
    profile = import_gcov(request, sorted);
  else if (sorted.kinds.contains(ProfileKind::sample))
    profile = merge_sample_profiles(sorted.files, request.directory, request.toolchain(), runner);
  else
    profile = import_counters(request, sorted, runner);
  check_counts(profile.counts, error(codes::empty_profile, "the profile holds no counts",
                                     profile.kind == ProfileKind::sample
                                         ? "Record a longer run, and give the recording itself with its binary."
                                         : why_empty));
  check_build_ids(profile, request.binaries, findings);
  return profile;
}

}  // namespace pgo
