#include "driver/util/json.hpp"

namespace pgo {

Json Json::array() { return Strings{}; }

Json Json::object(std::initializer_list<std::pair<std::string, Json>> members) {
  Json result;
  result.type_ = Type::object;
  for (const auto& [key, value] : members) result.set(key, value);
  return result;
}

double Json::number_at(std::string_view key) const {
  if (!(*this)[key].is_number()) throw JsonError(fmt::format("the number \"{}\" is missing", key), origin_.line);
  return (*this)[key].number();
}

const std::string& Json::text_at(std::string_view key) const {
  if (!(*this)[key].is_string()) throw JsonError(fmt::format("the text \"{}\" is missing", key), origin_.line);
  return (*this)[key].text();
}

Paths Json::paths() const {
  const Strings all = texts();
  return {all.begin(), all.end()};
}

std::map<std::string, std::string> Json::text_members() const {
  std::map<std::string, std::string> members;
  for (size_t i = 0; i < keys_.size(); ++i) members[keys_[i]] = items_[i].text();
  return members;
}

void Json::set_all(const Json& members) {
  for (const auto& key : members.keys()) set(key, members[key]);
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
