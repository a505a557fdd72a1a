#include "driver/model/profile.hpp"

namespace pgo {

HotFunctions hot_functions(const ProfileCounts& counts, size_t limit) {
  const auto total = static_cast<double>(total_count(counts));
  HotFunctions functions;
  for (const auto& function : hottest(counts, limit))
    functions.push_back({readable_name(function.name), function.count, static_cast<double>(function.count) / total});
  return functions;
}

Json Coverage::to_json() const {
  Json json = Json::object({{"functions", functions}, {"samples", samples}, {"hottest", as_json(hottest)}});
  if (!architecture.empty()) json.set("architecture", architecture);
  if (known_functions) json.set("known_functions", known_functions);
  return json;
}

Coverage Coverage::from_json(const Json& json) {
  return {.functions = json.count_at("functions"),
          .samples = json.count_at("samples"),
          .known_functions =
              json.has_key("known_functions") ? std::optional(json.count_at("known_functions")) : std::nullopt,
          .hottest = read_as<HotFunctions>(json["hottest"]),
          .architecture = json["architecture"].text()};
}

fs::path counts_file_of(const fs::path& profile_file) { return profile_file.string() + ".counts"; }

fs::path Profile::file_for(const std::string& target) const {
  const auto file = files.find(files.contains(target) ? target : "");
  return file == files.end() ? fs::path() : file->second;
}

Paths Profile::all_files() const {
  Paths all;
  for (const auto& [target, file] : files) append(all, {file, counts_file_of(file)});
  return all;
}

ProfileCounts Profile::counts() const {
  ProfileCounts all;
  for (const auto& [target, file] : files) {
    const ProfileCounts counts = load_counts(counts_file_of(file));
    all.insert(all.end(), counts.begin(), counts.end());
  }
  return all;
}

Profile Profile::moved_to(const fs::path& directory) const {
  Profile moved = *this;
  for (auto& [target, file] : moved.files) file = directory / file.filename();
  moved.largest_file = directory / largest_file.filename();
  return moved;
}

Json Fit::to_json() const {
  Json json = Json::object({{"stale", stale_share}, {"stale_functions", as_json(stale_functions)}});
  if (!profile_from.empty()) json.set("profile_from", profile_from);
  return json;
}

Fit Fit::from_json(const Json& json) {
  return {json.number_at("stale"), read_as<HotFunctions>(json["stale_functions"]), json["profile_from"].text()};
}

}  // namespace pgo
