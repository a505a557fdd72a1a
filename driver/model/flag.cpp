#include "driver/model/flag.hpp"

#include <array>

namespace pgo {

std::string_view to_string(InjectedFlag::Step step) {
  constexpr std::array names{"compile", "link", "both", "bolt"};
  return names.at(static_cast<size_t>(step));
}

Json flags_json(const InjectedFlags& flags) {
  Json list = Json::array();
  for (const auto& flag : flags) {
    list.push(Json::object({{"flag", join(flag.arguments, " ")},
                            {"arguments", flag.arguments},
                            {"step", to_string(flag.step)},
                            {"reason", flag.reason}}));
  }
  return list;
}

}  // namespace pgo
