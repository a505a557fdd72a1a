#include "driver/build_system/shared_files.hpp"

#include <algorithm>

#include "driver/util/machine.hpp"

namespace pgo {
namespace {

// A smaller source is copied in a moment.
constexpr size_t fewest_entries_to_share = 5'000;
constexpr uint64_t fewest_bytes_to_share = 100 * mebibyte;

bool is_large(const SourceCopy& copy) {
  uint64_t bytes = 0;
  for (const auto& entry : copy.entries()) bytes += entry.size();
  return copy.entries().size() >= fewest_entries_to_share || bytes >= fewest_bytes_to_share;
}

// A copy that has no such list shares nothing.
fs::path own_list_of(const SourceCopy& copy) { return copy.directory().string() + ".own"; }

std::set<std::string> own_names_of(const SourceCopy& copy) {
  const std::string text = read_if_exists(own_list_of(copy));
  const auto names = split(text, '\0');
  return {names.begin(), names.end()};
}

fs::path offer_for(const SourceCopy& copy, const fs::path& shared) {
  return shared / "source-copies" / hash_text(copy.tree().base.string()).substr(0, 16);
}

bool is_linked(const fs::path& file) {
  std::error_code missing;
  return fs::is_regular_file(fs::symlink_status(file, missing)) && fs::hard_link_count(file, missing) > 1;
}

// Returns whether any of the files was shared.
bool make_own(const SourceCopy& copy, const Strings& names) {
  std::set<std::string> own = own_names_of(copy);
  bool was_shared = false;
  for (const auto& name : names) {
    const fs::path file = copy.directory() / name;
    if (!own.insert(name).second || !is_linked(file)) continue;
    was_shared = true;
    const fs::path apart = temporary_name_for(copy.directory());
    fs::copy_file(file, apart);
    fs::last_write_time(apart, fs::last_write_time(file));
    fs::rename(apart, file);
  }
  write_if_changed(own_list_of(copy), join({own.begin(), own.end()}, {"\0", 1}));
  return was_shared;
}

}  // namespace

bool update_with_shared_files(const SourceCopy& copy, const fs::path& shared) {
  if (SourceCopy::load(copy.directory()).tree().base == copy.tree().base) return copy.update();
  fs::remove(own_list_of(copy));
  if (!is_large(copy)) return copy.update();

  write_file(own_list_of(copy), "");
  const SourceCopy donor = SourceCopy::load(read_if_exists(offer_for(copy, shared)));
  if (!is_file(own_list_of(donor))) return copy.update();
  const std::set<std::string> withheld = own_names_of(donor);
  return copy.update([&](const SourceEntry& entry) {
    const fs::path file = donor.directory() / entry.name;
    const SourceEntry* twin = donor.find(file);
    const bool is_the_same = twin != nullptr && *twin == entry && donor.is_as_copied(*twin);
    return is_the_same && !withheld.contains(entry.name) ? file : fs::path();
  });
}

void offer_shared_files(const SourceCopy& copy, const Observations& reads, const fs::path& shared) {
  if (!is_file(own_list_of(copy))) return;
  // No compiler minds a second link to its input, but gzip does.
  Strings names;
  for (const auto& [file, hash] : reads.files()) {
    const SourceEntry* entry = copy.find(copy.place_of(file));
    if (entry != nullptr && !is_source_or_header(file) && !reads.is_guess(file)) names.push_back(entry->name);
  }
  make_own(copy, names);
  const fs::path offer = offer_for(copy, shared);
  if (!is_folder(read_if_exists(offer))) write_file(offer, copy.directory().string());
}

bool guard_shared_files(const SourceCopy& copy, const std::function<void()>& work) {
  if (copy.entries().empty() || !is_file(own_list_of(copy))) {
    work();
    return true;
  }
  const std::set<std::string> own = own_names_of(copy);
  std::vector<std::pair<const SourceEntry*, bool>> others;
  for (const auto& entry : copy.entries()) {
    if (own.contains(entry.name) || !entry.is_file()) continue;
    if (!copy.is_as_copied(entry)) copy.renew(entry);
    others.emplace_back(&entry, is_linked(copy.directory() / entry.name));
  }
  work();
  Strings changed;
  bool is_sound = true;
  for (const auto& [entry, was_linked] : others) {
    if (copy.is_as_copied(*entry)) continue;
    changed.push_back(entry->name);
    is_sound = is_sound && !(was_linked && is_file(copy.directory() / entry->name));
  }
  return !make_own(copy, changed) && is_sound;
}

bool stop_sharing_files(const SourceCopy& copy) {
  if (copy.entries().empty() || !is_file(own_list_of(copy))) return false;
  Strings names;
  for (const auto& entry : copy.entries()) names.push_back(entry.name);
  return make_own(copy, names);
}

}  // namespace pgo
