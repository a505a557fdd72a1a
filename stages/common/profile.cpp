#include "stages/common/profile.hpp"

#include "driver/formats/elf.hpp"
#include "driver/formats/fdata.hpp"
#include "driver/util/hash.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

fs::path counts_file(const fs::path& profile) { return profile.string() + ".counts"; }

}  // namespace

void check_counts(const ProfileCounts& counts, const Finding& if_empty) {
  const uint64_t total = total_count(counts);
  if (total == 0) throw Failure(if_empty);
  if (total < absurd_count) return;
  fail(codes::corrupt_profile,
       fmt::format("the profile gives {} a count that no run can reach", readable_name(hottest(counts, 1)[0].name)),
       "Drop the profile, and train again. A stray write in the program can damage its counters.");
}

Profile profile_of_sums(const std::map<std::string, FdataSum>& sums, const fs::path& directory) {
  Profile profile{ProfileKind::bolt};
  for (const auto& [target, sum] : sums) {
    if (sum.empty()) continue;
    const fs::path& file = profile.files[target] = directory / fmt::format("merged-{}.fdata", target);
    sum.write(file);
    const ProfileCounts counts = read_fdata_counts(file);
    profile.counts.insert(profile.counts.end(), counts.begin(), counts.end());
  }
  return profile;
}

Json profile_metrics(const Profile& profile) {
  const ProfileCounts& functions = profile.kind == ProfileKind::sample ? by_function(profile.counts) : profile.counts;
  Json metrics = Json::object({{"kind", profile.is_recording ? "recording" : to_string(profile.kind)},
                               {"functions", executed_functions(functions)},
                               {"samples", profile.observations > 0 ? profile.observations : total_count(functions)},
                               {"hottest", hottest_json(functions, 10)}});
  if (!profile.architecture.empty()) metrics.set("architecture", profile.architecture);
  // Only counters list the functions that never ran.
  if (has_counters(profile.kind)) metrics.set("known_functions", profile.counts.size());
  return metrics;
}

void keep_profile(const Profile& profile, const Context& context, Record& record) {
  uintmax_t largest = 0;
  for (const auto& [target, file] : profile.files) {
    const fs::path kept = context.directory / (hash_file(file).substr(0, 16) + file.extension().string());
    sync_file(file);
    fs::rename(file, kept);
    context.runner.journal(shell_join({"mv", file, kept}));
    save_counts(counts_file(kept), profile.files.size() == 1 ? profile.counts : read_fdata_counts(kept));
    record.other_files.insert(record.other_files.end(), {kept, counts_file(kept)});
    record.details.member("profiles").set(target, kept);
    if (fs::file_size(kept) > largest) record.profile = kept;
    largest = std::max(largest, fs::file_size(kept));
  }
  const Json metrics = profile_metrics(profile);
  for (const auto& key : metrics.keys()) record.metrics.set(key, metrics[key]);
}

ProfileKind kept_kind(const Record& record) {
  return profile_kind_named(record.metrics["kind"].text()).value_or(ProfileKind::ir);
}

fs::path kept_file(const Record& record, const std::string& target) {
  const Json& files = record.details["profiles"];
  return files[files.has_key(target) ? target : ""].text();
}

ProfileCounts kept_counts(const fs::path& file) { return load_counts(counts_file(file)); }

ProfileCounts kept_counts(const Record& record) {
  ProfileCounts all;
  for (const auto& file : record.details["profiles"].items()) {
    const ProfileCounts counts = kept_counts(fs::path(file.text()));
    all.insert(all.end(), counts.begin(), counts.end());
  }
  return all;
}

std::set<std::string, std::less<>> function_names(const fs::path& binary) {
  std::set<std::string, std::less<>> names;
  for_each_symbol(binary, [&](const ElfSymbol& symbol) {
    if (symbol.is_function) names.emplace(bare_symbol(symbol.name));
  });
  return names;
}

}  // namespace pgo
