#include "driver/compiler/wrapper_settings.hpp"

namespace pgo {

Json WrapperSettings::to_json() const {
  return Json::object({{"directory", directory},
                       {"compile_launcher", compile_launcher},
                       {"link_launcher", link_launcher},
                       {"plan", as_json(plan)},
                       {"identity", identity},
                       {"renews_times", renews_times}});
}

WrapperSettings WrapperSettings::from_json(const Json& json) {
  return {json.text_at("directory"),       json["compile_launcher"].texts(), json["link_launcher"].texts(),
          read_as<FlagPlan>(json["plan"]), json["identity"].text(),          json["renews_times"].boolean()};
}

}  // namespace pgo
