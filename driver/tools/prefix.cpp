#include "driver/tools/prefix.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <ranges>

#include "driver/util/guardian.hpp"
#include "driver/util/hash.hpp"
#include "driver/util/process.hpp"

namespace pgo {
namespace {

constexpr const char* list_name = ".pgo-driver-files";
constexpr int list_version = 1;
// In the prefix itself, so that its files can be renamed into place.
constexpr const char* update_name = ".pgo-driver-update";

struct Entry {
  std::string owner;
  // What the file may hold and still be the driver's. The first release listed both the old and the new content while
  // it was replacing a file.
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

std::string list_text(const Entries& entries) {
  Json files = Json::object();
  for (const auto& [name, entry] : entries)
    files.set(name, Json::object({{"owner", entry.owner}, {"contents", entry.contents}}));
  return Json::object({{"version", list_version}, {"files", files}}).dump(1) + "\n";
}

bool is_present(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

// Replaces some files of the prefix in a way that can be undone at any point.
//
// All that takes time happens first, in a directory inside the prefix: the new files are brought there, each old one
// gets a second name there, and a plan is written. What is left is one rename for each file. A Guardian does those,
// and undoes them unless the new files pass their check. After a power cut, the next update finds the plan and undoes
// it.
class PrefixUpdate {
 public:
  explicit PrefixUpdate(const fs::path& prefix) : prefix_(prefix), area_(prefix / update_name) {}

  void prepare(const fs::path& from, const Strings& incoming, const Strings& outgoing, const std::string& list) const {
    fresh_directory(area_);
    Json plan = Json::array();
    const auto add_step = [&](const std::string& name) {
      const std::string number = std::to_string(plan.items().size());
      const bool is_directory = fs::is_directory(fs::symlink_status(prefix_ / name));
      if (is_present(prefix_ / name) && !is_directory) link_or_copy(prefix_ / name, area_ / (number + ".old"));
      plan.push(Json::object({{"name", name}, {"was_directory", is_directory}}));
      return area_ / (number + ".new");
    };
    // Backwards, so that a directory goes after its files.
    for (const auto& name : outgoing | std::views::reverse) add_step(name);
    for (const auto& name : incoming) {
      if (!fs::is_directory(fs::symlink_status(from / name)))
        link_or_copy(from / name, add_step(name));
      else if (!is_folder(prefix_ / name))
        make_directory_like(from / name, add_step(name));
    }
    write_file(add_step(list_name), list);
    write_file(area_ / "plan.json", plan.dump());
  }

  void apply() const {
    const Json plan = load_json(area_ / "plan.json");
    for (size_t step = 0; step < plan.items().size(); ++step) {
      const fs::path file = prefix_ / plan.items()[step]["name"].text();
      const fs::path fresh = area_ / fmt::format("{}.new", step);
      std::error_code not_empty;
      if (is_present(fresh))
        move(fresh, file);
      else
        fs::remove(file, not_empty);
    }
  }

  void undo() const {
    const Json plan = load_json(area_ / "plan.json");
    for (size_t step = plan.items().size(); step-- > 0;) {
      const fs::path file = resolve(prefix_, plan.items()[step]["name"].text());
      const fs::path old = area_ / fmt::format("{}.old", step);
      if (!is_within(file, prefix_)) continue;
      std::error_code not_empty;
      if (is_present(old)) {
        // Move a new link and keep the backup, so that an interrupted undo can be repeated.
        const fs::path copy = temporary_name_for(old);
        link_or_copy(old, copy);
        move(copy, file);
      } else if (plan.items()[step]["was_directory"].boolean()) {
        fs::create_directory(file, not_empty);
      } else {
        fs::remove(file, not_empty);
      }
    }
    discard();
  }

  void discard() const {
    fs::remove(area_ / "plan.json");
    remove_tree(area_);
  }

 private:
  // Making it applies the umask, and drops the setgid bit.
  static void make_directory_like(const fs::path& model, const fs::path& directory) {
    fs::create_directory(directory);
    fs::permissions(directory, fs::status(model).permissions() | fs::perms::owner_all);
  }

  static void link_or_copy(const fs::path& from, const fs::path& to) {
    std::error_code other_file_system;
    if (!fs::is_symlink(from)) fs::create_hard_link(from, to, other_file_system);
    if (fs::is_symlink(from) || other_file_system) fs::copy(from, to, fs::copy_options::copy_symlinks);
    if (other_file_system) fs::last_write_time(to, fs::last_write_time(from));
  }

  // A directory below the prefix may be another file system.
  static void move(const fs::path& from, const fs::path& to) {
    std::error_code problem;
    fs::rename(from, to, problem);
    if (!problem) return;
    const fs::path beside = temporary_name_for(to);
    fs::copy(from, beside, fs::copy_options::copy_symlinks);
    fs::rename(beside, to);
  }

  fs::path prefix_;
  fs::path area_;
};

// The directory itself is locked, so that no lock file stays among the installed ones.
Descriptor lock_prefix(const fs::path& prefix) {
  for (;;) {
    fs::create_directories(prefix);
    Descriptor lock(prefix, O_RDONLY | O_DIRECTORY);
    while (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) Process::wait({}, 0.05);
    // Try again if a failed first install removed the directory during the wait.
    if (std::error_code gone; fs::equivalent(fmt::format("/proc/self/fd/{}", lock.get()), prefix, gone)) return lock;
  }
}

bool is_configuration(const fs::path& prefix, const fs::path& name) {
  const bool is_named_so =
      std::ranges::count(name, "etc") > 0 || has({".conf", ".cfg", ".ini"}, name.extension().string());
  return is_named_so && is_file(prefix / name) && !is_program(prefix / name);
}

// The names of what is to be moved in. Adds them to `entries`.
Strings claim_names(const fs::path& from, const fs::path& prefix, const std::string& owner, Entries& entries) {
  std::map<std::string, std::string> incoming;
  for (const auto& entry : fs::recursive_directory_iterator(from))
    incoming[entry.path().lexically_relative(from)] = content_of(entry);
  Strings claimed;
  Strings in_the_way;
  for (const auto& [name, content] : incoming) {
    const std::string present =
        content == "directory" && is_folder(prefix / name) ? content : content_of(prefix / name);
    if (present.empty() || (entries.contains(name) && has(entries[name].contents, present))) {
      entries[name] = {owner, {content}};
      claimed.push_back(name);
    } else if (present != content && !(entries.contains(name) && is_configuration(prefix, name))) {
      // Another's file that already holds the right content is left as it is, and stays theirs.
      in_the_way.push_back(prefix / name);
    }
  }
  if (!in_the_way.empty()) {
    fail(codes::foreign_file,
         fmt::format("this would overwrite files that pgo-driver did not make: {}", join_some(in_the_way)),
         "Move them away, or choose another place.");
  }
  return claimed;
}

// The owner's earlier files that the new tree lacks, unless somebody has changed them. Takes them out of `entries`.
Strings release_names(const fs::path& from, const fs::path& prefix, const std::string& owner, Entries& entries) {
  Strings outgoing;
  std::erase_if(entries, [&](const auto& item) {
    const auto& [name, entry] = item;
    if (entry.owner != owner || is_present(from / name)) return false;
    if (has(entry.contents, content_of(prefix / name))) outgoing.push_back(name);
    return true;
  });
  return outgoing;
}

}  // namespace

Paths update_prefix(const fs::path& from, const fs::path& prefix, const std::string& owner,
                    const std::function<void()>& check) {
  const bool is_new = !is_present(prefix);
  const Descriptor lock = lock_prefix(prefix);
  const PrefixUpdate update(prefix);
  update.undo();

  Entries entries = load_list(prefix);
  const bool replaces = !entries.empty();
  const Strings incoming = claim_names(from, prefix, owner, entries);
  const Strings outgoing = release_names(from, prefix, owner, entries);
  Guardian guardian({.apply =
                         [&] {
                           update.prepare(from, incoming, outgoing, list_text(entries));
                           update.apply();
                         },
                     .keep = [&] { update.discard(); },
                     .undo =
                         [&] {
                           update.undo();
                           if (std::error_code not_empty; is_new) fs::remove(prefix, not_empty);
                         }});
  if (Findings problems = check ? findings_of(check) : Findings{}; !problems.empty()) {
    problems.back().fix += replaces ? " The earlier installation has been put back." : " Nothing was installed.";
    throw Failure(problems);
  }
  guardian.keep();

  Paths files;
  for (const auto& file : files_below(from)) {
    if (!fs::is_symlink(file)) files.push_back(prefix / file.lexically_relative(from));
  }
  return files;
}

Paths update_prefix_listed_apart(const fs::path& from, const fs::path& prefix, const fs::path& list_file,
                                 const std::string& owner, const std::function<void()>& check) {
  const fs::path list = prefix / list_name;
  if (is_file(list_file) && is_folder(prefix) && !is_file(list)) write_file(list, read_file(list_file));
  Paths files;
  const Findings problems = findings_of([&] { files = update_prefix(from, prefix, owner, check); });
  if (is_file(list)) write_file(list_file, read_file(list));
  fs::remove(list);
  throw_if_error(problems);
  return files;
}

Paths files_installed_in(const fs::path& prefix) {
  Paths files;
  for (const auto& [name, entry] : load_list(prefix)) {
    if (!has(entry.contents, "directory")) files.push_back(prefix / name);
  }
  return files;
}

bool is_as_installed(const fs::path& prefix, const fs::path& file) {
  std::error_code gone;
  return !is_file(file) || fs::last_write_time(file, gone) <= fs::last_write_time(prefix / list_name, gone);
}

std::string owners_mark(const fs::path& work_directory) { return hash_text(work_directory.string()).substr(0, 8); }

bool holds_only_installed_files(const fs::path& prefix, std::string_view mark) {
  if (!is_present(prefix)) return true;
  const Entries entries = load_list(prefix);
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(prefix, unreadable); !unreadable && entry != fs::end(entry);
       entry.increment(unreadable)) {
    const std::string name = entry->path().lexically_relative(prefix);
    if (name != list_name && !(entries.contains(name) && entries.at(name).owner.ends_with(mark))) return false;
  }
  return !unreadable;
}

bool clear_prefix(const fs::path& directory) {
  if (is_present(directory / update_name)) PrefixUpdate(directory).undo();
  // Backwards, so that a directory comes after its files. One that is not empty stays.
  const Entries entries = load_list(directory);
  for (const auto& [name, entry] : entries | std::views::reverse) {
    std::error_code not_empty;
    if (has(entry.contents, content_of(directory / name))) fs::remove(directory / name, not_empty);
  }
  return fs::remove(directory / list_name);
}

}  // namespace pgo
