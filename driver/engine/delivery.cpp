#include "driver/engine/delivery.hpp"

#include "driver/util/hash.hpp"

namespace pgo {
namespace {

constexpr const char* list_name = ".pgo-driver-files";
constexpr int list_version = 1;

struct Entry {
  std::string owner;
  // Two while a delivery is under way, so that one that was cut short can be finished.
  Strings contents;
};

using Entries = std::map<std::string, Entry>;

std::string content_of(const fs::path& path) {
  const fs::file_status status = fs::symlink_status(path);
  if (fs::is_symlink(status)) return "link to " + fs::read_symlink(path).string();
  if (fs::is_directory(status)) return "directory";
  return fs::is_regular_file(status) ? hash_file(path) : "";
}

Entries load_list(const fs::path& directory) {
  const Json json = load_json(directory / list_name);
  if (json["version"].integer() > list_version) {
    fail(codes::newer_format, fmt::format("a newer pgo-driver installed into {}", directory.string()),
         "Upgrade, or choose another prefix.");
  }
  Entries entries;
  for (const auto& name : json["files"].keys()) {
    if (!is_within(resolve(directory, name), directory)) continue;
    entries[name] = {json["files"][name]["owner"].text(), json["files"][name]["contents"].texts()};
  }
  return entries;
}

void save_list(const fs::path& directory, const Entries& entries) {
  Json files = Json::object();
  for (const auto& [name, entry] : entries)
    files.set(name, Json::object({{"owner", entry.owner}, {"contents", entry.contents}}));
  write_file(directory / list_name, Json::object({{"version", list_version}, {"files", files}}).dump(1) + "\n");
}

// By renaming, so that a program that is running, or a crash, never sees half a file.
void move_into_place(const fs::path& from, const fs::path& to) {
  if (fs::is_directory(fs::symlink_status(from))) {
    fs::create_directories(to);
    return;
  }
  std::error_code other_file_system;
  fs::rename(from, to, other_file_system);
  if (!other_file_system) return;
  const fs::path partial = to.string() + ".pgo-driver.partial";
  fs::remove(partial);
  fs::copy(from, partial, fs::copy_options::copy_symlinks);
  fs::rename(partial, to);
}

// Backwards, so that a directory comes after its files. One that is not empty stays.
void remove_entries(const fs::path& directory, const Entries& entries) {
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    std::error_code not_empty;
    if (has(entry->second.contents, content_of(directory / entry->first)))
      fs::remove(directory / entry->first, not_empty);
  }
}

}  // namespace

Paths deliver(const fs::path& from, const fs::path& to, const std::string& owner) {
  std::map<std::string, std::string> incoming;
  for (const auto& entry : fs::recursive_directory_iterator(from))
    incoming[entry.path().lexically_relative(from)] = content_of(entry);

  Entries entries = load_list(to);
  Strings in_the_way;
  Paths files;
  for (auto item = incoming.begin(); item != incoming.end();) {
    const auto& [name, content] = *item;
    if (fs::is_regular_file(fs::symlink_status(from / name))) files.push_back(to / name);
    const std::string present = content == "directory" && is_folder(to / name) ? content : content_of(to / name);
    if (present.empty() || (entries.contains(name) && has(entries[name].contents, present))) {
      entries[name].owner = owner;
      add_once(entries[name].contents, content);
      ++item;
      continue;
    }
    // Somebody else's, even if it is just what is wanted.
    if (present != content) in_the_way.push_back(to / name);
    item = incoming.erase(item);
  }
  if (!in_the_way.empty()) {
    fail(codes::foreign_file,
         fmt::format("this would overwrite files that pgo-driver did not make: {}", join_some(in_the_way)),
         "Move them away, or choose another place. Earlier stages need not run again.");
  }

  save_list(to, entries);
  for (const auto& [name, content] : incoming) {
    move_into_place(from / name, to / name);
    entries[name].contents = {content};
  }
  Entries obsolete;
  for (const auto& [name, entry] : entries) {
    if (entry.owner == owner && !incoming.contains(name)) obsolete[name] = entry;
  }
  remove_entries(to, obsolete);
  for (const auto& [name, entry] : obsolete) entries.erase(name);
  save_list(to, entries);
  return files;
}

bool back_up_delivery(const fs::path& from, const fs::path& to, const std::string& owner, const fs::path& backup) {
  bool any = false;
  for (const auto& [name, entry] : load_list(to)) {
    if (entry.owner != owner && !fs::exists(fs::symlink_status(from / name))) continue;
    const std::string content = content_of(to / name);
    if (content == "directory" || !has(entry.contents, content)) continue;
    fs::create_directories((backup / name).parent_path());
    fs::copy(to / name, backup / name, fs::copy_options::copy_symlinks);
    any = true;
  }
  return any;
}

bool withdraw_deliveries(const fs::path& directory) {
  remove_entries(directory, load_list(directory));
  return fs::remove(directory / list_name);
}

}  // namespace pgo
