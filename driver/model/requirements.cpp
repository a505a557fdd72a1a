#include "driver/model/requirements.hpp"

#include <array>

namespace pgo {

std::string_view to_string(Need need) {
  constexpr std::array names{"relocations", "BOLT's runtime", "build ids", "line tables",
                             "DWARF 4",     "test programs",  "CPack"};
  return names.at(static_cast<size_t>(need));
}

const std::string* Requirements::asker_of(Need need) const {
  const auto entry = needs.find(need);
  return entry == needs.end() ? nullptr : &entry->second;
}

void Requirements::add(const Requirements& more) {
  for (const auto& [need, asker] : more.needs) needs[need] = asker;
  for (const auto& [target, where] : more.binaries) binaries[target] = where;
  for (const auto& [component, where] : more.components) components[component] = where;
  workloads.insert(more.workloads.begin(), more.workloads.end());
  if (more.prefix) prefix = more.prefix;
  accepts_differences = accepts_differences || more.accepts_differences;
}

Requirements Requirements::only(Need need) const {
  return has(need) ? Requirements{.needs = {{need, needs.at(need)}}} : Requirements{};
}

Json Requirements::to_json() const {
  Json json = Json::object();
  for (const auto& [need, asker] : needs) json.member("needs").push(to_string(need));
  for (const auto& [target, where] : binaries) json.member("binaries").push(target);
  for (const auto& [component, where] : components) json.member("components").push(component);
  return json;
}

}  // namespace pgo
