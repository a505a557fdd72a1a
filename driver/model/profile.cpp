#include "driver/model/profile.hpp"

namespace pgo {

HotFunctions hot_functions(const ProfileCounts& counts, size_t limit) {
  const auto total = static_cast<double>(total_count(counts));
  HotFunctions functions;
  for (const auto& function : hottest(counts, limit))
    functions.push_back({readable_name(function.name), function.count, static_cast<double>(function.count) / total});
  return functions;
}

Json to_json(const HotFunctions& functions) {
  Json list = Json::array();
  for (const auto& [name, count, share] : functions)
    list.push(Json::object({{"name", name}, {"count", count}, {"share", share}}));
  return list;
}

HotFunctions hot_functions_from_json(const Json& list) {
  HotFunctions functions;
  for (const auto& item : list.items())
    functions.push_back({item.text_at("name"), item["count"].count(), item.number_at("share")});
  return functions;
}

Json Coverage::to_json() const {
  Json json = Json::object({{"functions", functions}, {"samples", samples}, {"hottest", pgo::to_json(hottest)}});
  if (!architecture.empty()) json.set("architecture", architecture);
  if (known_functions) json.set("known_functions", known_functions);
  return json;
}

Coverage Coverage::from_json(const Json& json) {
  return {.functions = json.count_at("functions"),
          .samples = json.count_at("samples"),
          .known_functions =
              json.has_key("known_functions") ? std::optional(json.count_at("known_functions")) : std::nullopt,
          .hottest = hot_functions_from_json(json["hottest"]),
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
  Json json = Json::object({{"stale", stale_share}, {"stale_functions", pgo::to_json(stale_functions)}});
  if (!profile_from.empty()) json.set("profile_from", profile_from);
  return json;
}

Fit Fit::from_json(const Json& json) {
  return {json.number_at("stale"), hot_functions_from_json(json["stale_functions"]), json["profile_from"].text()};
}

}  // namespace pgo
