#include "driver/model/inputs.hpp"

namespace pgo {

void CacheKey::add(const std::string& label, std::string_view value) {
  std::string& part = parts[label];
  part = hash_text(part.append(value)).substr(0, 32);
}

Strings CacheKey::changed_since(const CacheKey& earlier) const {
  Strings labels;
  for (const auto& [label, value] : parts) {
    const auto before = earlier.parts.find(label);
    if (before == earlier.parts.end() || before->second != value) labels.push_back(label);
  }
  for (const auto& [label, value] : earlier.parts) {
    if (!parts.contains(label)) labels.push_back(label);
  }
  return labels;
}

void Inputs::setting(const std::string& label, const Json& value, Scope scope) {
  settings_.push_back({label, value.dump(), scope});
}

void Inputs::file(const fs::path& path, Scope scope) { files_.try_emplace(path, scope); }

CacheKey Inputs::cache_key(FileHashes& hashes) const {
  CacheKey key;
  for (const auto& setting : settings_) key.add(setting.label, setting.value);
  for (const auto& [file, scope] : files_) key.add(file, hashes.of(file));
  for (const auto& [label, files] : groups_) key.add(label, hashes.of_all(files));
  for (const auto& [label, list] : lists_) key.add(label, hashes.of_list(label, list));
  return key;
}

std::string Inputs::portable_settings() const {
  std::string text;
  for (const auto& [label, value, scope] : settings_) {
    if (scope == Scope::portable) text += fmt::format("{}: {}\n", label, value);
  }
  return text;
}

std::map<std::string, Json> Inputs::portable_settings_by_label() const {
  std::map<std::string, Json> by_label;
  for (const auto& [label, value, scope] : settings_) {
    if (scope == Scope::portable) by_label.try_emplace(label, parse_json(value).value);
  }
  return by_label;
}

// Sorted by content, since the order of paths depends on where the checkout is.
std::string Inputs::portable_files(FileHashes& hashes) const {
  std::multiset<std::string> lines;
  for (const auto& [file, scope] : files_) {
    if (scope == Scope::portable) lines.insert(fmt::format("{} {}\n", hashes.of(file), file.filename().string()));
  }
  return join({lines.begin(), lines.end()}, "");
}

std::set<fs::path> Inputs::files() const {
  std::set<fs::path> all;
  for (const auto& [file, scope] : files_) all.insert(file);
  return all;
}

}  // namespace pgo
