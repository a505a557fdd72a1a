#include "driver/build_system/wrapped/users_products.hpp"

#include <algorithm>

#include "driver/tools/log_excerpt.hpp"

namespace pgo {

fs::path UsersProducts::marker_of(const std::string& name) const {
  return workspace_.shared / "not-products" / hash_text((copy_.tree().base / name).string()).substr(0, 16);
}

void UsersProducts::backdate(Strings names) {
  const auto needed = std::ranges::partition(names, [&](const std::string& name) { return !is_file(marker_of(name)); });
  // An earlier attempt may have backdated them.
  for (const auto& name : needed) {
    if (const SourceEntry* entry = copy_.find(copy_.directory() / name)) copy_.renew(*entry);
  }
  names.erase(needed.begin(), needed.end());
  copy_.backdate(names);
  backdated_ = {names.begin(), names.end()};
}

Strings UsersProducts::lost_edits() const {
  const fs::path& base = copy_.tree().base;
  FileHashes& hashes = workspace_.hashes;
  Strings replaced;
  std::ranges::copy_if(backdated_, std::back_inserter(replaced), [&](const std::string& name) {
    const SourceEntry* entry = copy_.find(copy_.directory() / name);
    return entry != nullptr && !copy_.is_as_copied(*entry) && is_file(copy_.directory() / name) && is_file(base / name);
  });
  if (replaced.empty()) return {};

  std::map<uint64_t, Strings> sources_by_size;
  for (const auto& entry : copy_.entries()) {
    if (entry.size() > 0 && !backdated_.contains(entry.name)) sources_by_size[entry.size()].push_back(entry.name);
  }
  const auto is_a_template = [&](const fs::path& file) {
    return std::ranges::any_of(sources_by_size[fs::file_size(file)],
                               [&](const std::string& source) { return hashes.of(base / source) == hashes.of(file); });
  };
  std::erase_if(replaced, [&](const std::string& name) {
    return !is_a_template(copy_.directory() / name) || is_a_template(base / name);
  });
  return replaced;
}

bool UsersProducts::protect_what_is_needed(const Findings& problems) const {
  Strings needed = lost_edits();
  // This is how Make says that a rule's command was not found.
  const std::string errors = problems.empty() ? "" : join(log_lines_with(problems[0].log, {"] Error 127"}), "\n");
  std::ranges::copy_if(backdated_, std::back_inserter(needed), [&](const fs::path& name) {
    return contains(errors, name.filename().string() + "] Error 127");
  });
  for (const auto& name : needed) write_file(marker_of(name), "");
  return !needed.empty();
}

}  // namespace pgo
