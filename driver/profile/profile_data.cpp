#include "driver/profile/profile_data.hpp"

#include "driver/formats/elf.hpp"
#include "driver/formats/fdata.hpp"
#include "driver/util/hash.hpp"
#include "driver/util/shell.hpp"

namespace pgo {

void check_counts(const ProfileCounts& counts, const Finding& if_empty) {
  const uint64_t total = total_count(counts);
  if (total == 0) throw Failure(if_empty);
  if (total < absurd_count) return;
  fail(codes::corrupt_profile,
       fmt::format("the profile gives {} a count that no run can reach", readable_name(hottest(counts, 1)[0].name)),
       "Drop the profile, and train again. A stray write in the program can damage its counters.");
}

ProfileData profile_of_sums(const std::map<std::string, FdataSum>& sums, const fs::path& directory) {
  ProfileData profile{ProfileKind::bolt};
  for (const auto& [target, sum] : sums) {
    if (sum.empty()) continue;
    const fs::path& file = profile.files[target] = directory / fmt::format("merged-{}.fdata", target);
    sum.write(file);
    const ProfileCounts counts = read_fdata_counts(file);
    profile.counts.insert(profile.counts.end(), counts.begin(), counts.end());
  }
  return profile;
}

Coverage ProfileData::coverage() const {
  const ProfileCounts& functions = kind == ProfileKind::sample ? by_function(counts) : counts;
  return {.functions = executed_functions(functions),
          .samples = observations > 0 ? observations : total_count(functions),
          .known_functions = has_counters(kind) ? std::optional(counts.size()) : std::nullopt,
          .hottest = hot_functions(functions),
          .architecture = architecture};
}

Profile keep_profile(const ProfileData& data, const Workspace& workspace) {
  Profile profile{.kind = data.kind, .coverage = data.coverage(), .untrained_targets = data.untrained_targets};
  profile.has_unique_names =
      data.kind == ProfileKind::sample && std::ranges::any_of(data.counts, [](const FunctionCount& function) {
        return !unique_suffix(function.name).empty();
      });
  for (const auto& [target, file] : data.files) {
    const fs::path kept = workspace.directory / (hash_file(file).substr(0, 16) + file.extension().string());
    sync_file(file);
    fs::rename(file, kept);
    // The driver merges samples and BOLT's counts itself, so a replay of the commands keeps this run's profile.
    workspace.runner.journal((has_counters(data.kind) && data.kind != ProfileKind::gcc ? "" : "# ") +
                             shell_join({"mv", file, kept}));
    save_counts(counts_file_of(kept), data.files.size() == 1 ? data.counts : read_fdata_counts(kept));
    profile.files[target] = kept;
    if (profile.largest_file.empty() || fs::file_size(kept) > fs::file_size(profile.largest_file))
      profile.largest_file = kept;
  }
  return profile;
}

std::set<std::string, std::less<>> function_names(const fs::path& binary) {
  std::set<std::string, std::less<>> names;
  for_each_symbol(binary, [&](const ElfSymbol& symbol) {
    if (symbol.is_function) names.emplace(bare_symbol(symbol.name));
  });
  return names;
}

}  // namespace pgo
