#include "driver/recipe/snapshot.hpp"

#include <algorithm>

namespace pgo {
namespace {

constexpr int snapshot_version = 1;

std::string child_place(const Json& parent, const std::string& place, size_t index) {
  return fmt::format("{}/{}", place, parent.is_object() ? parent.keys()[index] : std::to_string(index));
}

void note_directories(const Json& value, const std::string& place, fs::path directory, Json& directories) {
  if (const auto& source = value.origin().source; source && source->directory != directory)
    directories.set(place, directory = source->directory);
  for (size_t i = 0; i < value.items().size(); ++i)
    note_directories(value.items()[i], child_place(value, place, i), directory, directories);
}

struct Restorer {
  const Json& directories;
  const fs::path& root;
  const Strings& moved;

  fs::path directory(const std::string& original) const {
    return root.empty() ? fs::path(original) : resolve(root, resolve("/", original).relative_path());
  }

  std::string text(std::string_view original) const {
    const auto is_edge = [&](size_t at) {
      return at >= original.size() || contains(" \t\n\"'=:;,()<>|&", original.substr(at, 1));
    };
    std::string result;
    for (size_t at = 0; at < original.size(); result += original[at++]) {
      const bool after_flag = at >= 2 && original[at - 2] == '-';  // as in -I/path
      const auto starts_here = [&](const std::string& path) {
        return original.substr(at).starts_with(path) &&
               (is_edge(at + path.size()) || original[at + path.size()] == '/');
      };
      if (original[at] == '/' && (at == 0 || is_edge(at - 1) || after_flag) && std::ranges::any_of(moved, starts_here))
        result += root.string();
    }
    return result;
  }

  Json value(const Json& original, const std::string& place, std::shared_ptr<const JsonSource> source) const {
    if (directories.has_key(place))
      source = std::make_shared<JsonSource>(JsonSource{"the recorded recipe", directory(directories[place].text())});
    Json result = original.is_string() ? Json(text(original.text())) : original;
    if (original.is_array()) result = Json::array();
    for (size_t i = 0; i < original.items().size(); ++i) {
      Json child = value(original.items()[i], child_place(original, place, i), source);
      if (original.is_object())
        result.set(original.keys()[i], std::move(child));
      else
        result.push(std::move(child));
    }
    result.set_origin({source, 0});
    return result;
  }
};

}  // namespace

Json Recipe::snapshot() const {
  Json recipe = root_;
  recipe.set("extends", {});
  Json snapshot = Json::object({{"version", snapshot_version},
                                {"name", name_},
                                {"cwd", fs::current_path()},
                                {"recipe", recipe},
                                {"directories", Json::object()},
                                {"settings", Json::object()},
                                {"from_environment", Json::array()}});
  note_directories(root_, "", {}, snapshot.member("directories"));
  for (const auto& [key, param] : params_) {
    if (param.value && !param.default_at) snapshot.member("settings").set(key, *param.value);
    if (param.from_environment) snapshot.member("from_environment").push(key);
  }
  return snapshot;
}

Restored restore_snapshot(const Json& snapshot, const fs::path& root, const Strings& moved) {
  if (snapshot["version"].integer() > snapshot_version)
    fail(codes::newer_format, "a newer pgo-driver recorded this recipe", "Upgrade pgo-driver.");
  const Restorer restorer{snapshot["directories"], root, moved};
  Restored restored{{restorer.value(snapshot["recipe"], "", nullptr), snapshot["name"].text()},
                    {},
                    restorer.directory(snapshot["cwd"].text())};
  restored.document.moved_to = root;
  for (const auto& name : snapshot["settings"].keys())
    restored.settings.emplace_back(name, restorer.text(snapshot["settings"][name].text()));
  return restored;
}

}  // namespace pgo
