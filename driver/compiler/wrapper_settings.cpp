#include "driver/compiler/wrapper_settings.hpp"

namespace pgo {
namespace {

constexpr std::array lists{std::pair{"compile_launcher", &WrapperSettings::compile_launcher},
                           std::pair{"link_launcher", &WrapperSettings::link_launcher},
                           std::pair{"yielding_flags", &WrapperSettings::yielding_flags},
                           std::pair{"compile_flags", &WrapperSettings::compile_flags},
                           std::pair{"link_flags", &WrapperSettings::link_flags},
                           std::pair{"program_flags", &WrapperSettings::program_flags},
                           std::pair{"program_link_flags", &WrapperSettings::program_link_flags},
                           std::pair{"programs", &WrapperSettings::programs}};

}  // namespace

Json WrapperSettings::to_json() const {
  Json json = Json::object({{"build", build}, {"log", log}});
  for (const auto& [key, list] : lists) json.set(key, this->*list);
  return json;
}

WrapperSettings WrapperSettings::from_json(const Json& json) {
  WrapperSettings settings{json.text_at("build"), json.text_at("log")};
  for (const auto& [key, list] : lists) settings.*list = json[key].texts();
  return settings;
}

}  // namespace pgo
