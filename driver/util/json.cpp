#include "driver/util/json.hpp"

namespace pgo {

Json Json::array() { return Strings{}; }

Json Json::object(std::initializer_list<std::pair<std::string, Json>> members) {
  Json result;
  result.type_ = Type::object;
  for (const auto& [key, value] : members) result.set(key, value);
  return result;
}

Strings Json::texts() const {
  Strings result;
  for (const auto& item : items_) result.push_back(item.text());
  return result;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json missing;
  const auto found = index_.find(key);
  return found == index_.end() ? missing : items_[found->second];
}

Json& Json::member(const std::string& key) {
  if (!is_object()) *this = object();
  const auto [entry, added] = index_.try_emplace(key, items_.size());
  if (added) {
    keys_.push_back(key);
    items_.emplace_back();
  }
  return items_[entry->second];
}

Json& Json::set(const std::string& key, Json value) { return member(key) = std::move(value); }

Json& Json::push(Json value) {
  if (!is_array()) *this = array();
  return items_.emplace_back(std::move(value));
}

}  // namespace pgo
