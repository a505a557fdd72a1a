#include "driver/build_system/source_copy.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "driver/util/interrupt.hpp"

namespace pgo {
namespace {

using Type = SourceEntry::Type;

// Some tools take a time of zero for a file that is missing, and a zip archive holds none before 1980.
constexpr timespec long_ago{400'000'000, 0};

fs::path manifest_of(const fs::path& directory) { return directory.string() + ".files"; }

// Until a stage has done some work, one look at a tree serves all the stages that are built from it.
const std::vector<SourceEntry>& recent_list_of(const SourceTree& tree) {
  static std::pair<std::string, uint64_t> listed;
  static std::vector<SourceEntry> entries;
  const std::pair wanted(tree.to_json().dump(), FileHashes::times_forgotten());
  if (listed != wanted) entries = tree.list();
  listed = wanted;
  return entries;
}

// Those of `entries` that `others` lacks, or has in another state.
std::vector<const SourceEntry*> differing(const std::vector<SourceEntry>& entries,
                                          const std::vector<SourceEntry>& others) {
  std::vector<const SourceEntry*> found;
  auto other = others.begin();
  for (const auto& entry : entries) {
    while (other != others.end() && other->name < entry.name) ++other;
    if (other == others.end() || *other != entry) found.push_back(&entry);
  }
  return found;
}

}  // namespace

SourceCopy::SourceCopy(SourceTree tree, fs::path directory)
    : tree_(std::move(tree)), directory_(std::move(directory)), entries_(tree_.list(&left_out_)) {}

// The tree as JSON, and then the name and the state of each entry. A NUL ends each of these.
SourceCopy SourceCopy::load(const fs::path& directory) {
  SourceCopy copy;
  copy.directory_ = directory;
  if (!is_file(manifest_of(directory)) || !is_folder(directory)) return copy;
  const std::string text = read_file(manifest_of(directory));
  const auto fields = split(text, '\0');
  copy.tree_ = SourceTree::from_json(parse_json(std::string(fields.at(0))).value);
  for (size_t i = 1; i + 1 < fields.size(); i += 2)
    copy.entries_.push_back(
        {std::string(fields[i]), static_cast<Type>(fields[i + 1].at(0)), std::string(fields[i + 1].substr(1))});
  return copy;
}

const SourceEntry* SourceCopy::find(const fs::path& path) const {
  const std::string& text = path.native();
  const size_t length = directory_.native().size();
  if (text.size() <= length || text[length] != '/' || !text.starts_with(directory_.native())) return nullptr;
  const std::string name = text.substr(length + 1);
  const auto entry = std::ranges::lower_bound(entries_, name, {}, &SourceEntry::name);
  return entry != entries_.end() && entry->name == name ? &*entry : nullptr;
}

void SourceCopy::renew(const SourceEntry& entry) const {
  throw_if_interrupted();
  const fs::path from = tree_.base / entry.name;
  const fs::path to = directory_ / entry.name;
  if (entry.type == Type::directory && fs::is_directory(fs::symlink_status(to))) return;
  remove_tree(to);
  if (!is_folder(to.parent_path())) fs::create_directories(to.parent_path());
  struct stat info{};
  if (entry.type == Type::directory) {
    fs::create_directory(to);
  } else if (entry.type == Type::link) {
    fs::create_symlink(entry.state, to);
  } else if (stat(from.c_str(), &info) == 0 && access(from.c_str(), R_OK) == 0) {
    fs::copy_file(from, to);
    if ((info.st_mode & S_IWUSR) == 0) fs::permissions(to, fs::perms::owner_write, fs::perm_options::add);
    utimensat(AT_FDCWD, to.c_str(), std::array{info.st_mtim, info.st_mtim}.data(), 0);
  }
}

bool SourceCopy::is_up_to_date() const {
  const SourceCopy earlier = load(directory_);
  return earlier.tree_.roots == tree_.roots && earlier.entries_ == entries_;
}

bool SourceCopy::update() const {
  const SourceCopy earlier = load(directory_);
  const bool is_same_tree = earlier.tree_.base == tree_.base;
  const auto added = differing(entries_, is_same_tree ? earlier.entries_ : std::vector<SourceEntry>{});
  const auto removed = differing(earlier.entries_, entries_);

  const auto is_built_over = [&](const SourceEntry* entry) {
    const SourceEntry* before = earlier.find(directory_ / entry->name);
    return is_file(directory_ / entry->name) && (before == nullptr || !is_as_copied(*before));
  };
  const bool loses_products = std::ranges::any_of(added, is_built_over) || std::ranges::any_of(removed, is_built_over);

  // Without the list, a copy that was interrupted is made afresh.
  fs::remove(manifest_of(directory_));
  if (!is_same_tree) fresh_directory(directory_);
  for (const SourceEntry* entry : removed | std::views::reverse) remove_tree(directory_ / entry->name);
  for (const SourceEntry* entry : added) renew(*entry);
  std::string text = tree_.to_json().dump() + '\0';
  for (const auto& [name, type, state] : entries_)
    text += fmt::format("{1}{0}{2}{3}{0}", '\0', name, static_cast<char>(type), state);
  write_file(manifest_of(directory_), text);
  return !loses_products;
}

bool SourceCopy::is_as_copied(const SourceEntry& entry) const {
  const std::string path = directory_.native() + "/" + entry.name;
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0) return false;
  if (entry.type == Type::directory) return S_ISDIR(info.st_mode);
  if (entry.type == Type::link) return S_ISLNK(info.st_mode) && fs::read_symlink(path) == entry.state;
  const std::string time =
      info.st_mtim.tv_sec == long_ago.tv_sec ? "" : fmt::format("{}.{} ", info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
  return S_ISREG(info.st_mode) && entry.state.starts_with(fmt::format("{} {}", info.st_size, time));
}

// A directory comes before its contents.
Paths SourceCopy::foreign_entries() const {
  Paths found;
  for (const auto& entry :
       fs::recursive_directory_iterator(directory_, fs::directory_options::skip_permission_denied)) {
    if (find(entry.path()) == nullptr) found.push_back(entry.path());
  }
  return found;
}

void SourceCopy::restore() const {
  for (const auto& path : foreign_entries()) remove_tree(path);
  for (const auto& entry : entries_) {
    if (!is_as_copied(entry)) renew(entry);
  }
}

Paths SourceCopy::written_files() const {
  Paths files = foreign_entries();
  for (const auto& entry : entries_) {
    if (!is_as_copied(entry) && is_file(directory_ / entry.name)) files.push_back(directory_ / entry.name);
  }
  return files;
}

// The newest becomes the oldest, so that a product is also older than an input which is among the names.
void SourceCopy::backdate(const Strings& names) const {
  std::map<int64_t, Strings, std::greater<>> by_age;
  for (const auto& name : names) {
    std::error_code is_a_broken_link;
    by_age[fs::last_write_time(tree().base / name, is_a_broken_link).time_since_epoch().count()].push_back(name);
  }
  timespec time = long_ago;
  for (const auto& [written, files] : by_age) {
    for (const auto& name : files)
      utimensat(AT_FDCWD, (directory_ / name).c_str(), std::array{time, time}.data(), AT_SYMLINK_NOFOLLOW);
    ++time.tv_nsec;
  }
}

Observations SourceCopy::about_originals(const Observations& reads, FileHashes& hashes) const {
  Observations result = reads.without(directory_);
  for (const auto& [file, hash] : reads.files()) {
    const SourceEntry* entry = find(file);
    if (entry == nullptr) continue;
    const fs::path original = original_of(file);
    // A file that was only touched still has what the build read.
    if (entry->type == Type::link || entry->state == state_of_file(original) || hashes.of(original) == hash)
      result.add(Observations::Kind::file, original, hashes);
    else
      result.add_changed(original);
    if (reads.is_guess(file)) result.add(Observations::Kind::guess, original.parent_path(), hashes);
  }
  return result;
}

Strings SourceCopy::changes() const {
  if (tree_.roots.empty()) return {directory_};
  const std::vector<SourceEntry>& now = recent_list_of(tree_);
  std::set<std::string> paths;
  for (const auto& some : {differing(now, entries_), differing(entries_, now)}) {
    for (const SourceEntry* entry : some) {
      if (!tree_.is_installed(entry->name)) paths.insert(tree_.base / entry->name);
    }
  }
  return {paths.begin(), paths.end()};
}

}  // namespace pgo
