#include "driver/model/optimization.hpp"

namespace pgo {
namespace {

// By CompilerKind.
constexpr std::array cmake_ids{"Clang", "GNU"};
constexpr std::array lists{std::pair{"compile_flags", &Optimization::compile_flags},
                           std::pair{"link_flags", &Optimization::link_flags},
                           std::pair{"untrained_targets", &Optimization::untrained_targets},
                           std::pair{"untrained_flags", &Optimization::untrained_flags},
                           std::pair{"programs", &Optimization::programs},
                           std::pair{"program_flags", &Optimization::program_flags},
                           std::pair{"program_link_flags", &Optimization::program_link_flags}};

}  // namespace

Json Optimization::to_json() const {
  Json json = Json::object({{"build_stage", build_stage},
                            {"compiler", cmake_ids.at(static_cast<size_t>(compiler))},
                            {"llvm", release},
                            {"profile", profile},
                            {"command", command},
                            {"command_with_options", command_with_options}});
  for (const auto& [key, list] : lists) json.set(key, this->*list);
  json.set("exceptions", Json::array());
  for (const auto& each : exceptions)
    json.member("exceptions")
        .push(Json::object({{"target", each.target}, {"flags", each.flags}, {"files", each.files}}));
  json.set("rewrites", Json::object());
  for (const auto& [target, rewrite] : rewrites)
    json.member("rewrites").set(target, Json::object({{"profile", rewrite.profile}, {"flags", rewrite.flags}}));
  return json;
}

Optimization Optimization::from_json(const Json& json) {
  Optimization result{json["build_stage"].text(), static_cast<int>(json["llvm"].integer()), json["profile"].text()};
  for (const auto& [key, list] : lists) result.*list = json[key].texts();
  result.command = json["command"].text();
  result.command_with_options = json["command_with_options"].text();
  const auto* id = std::ranges::find(cmake_ids, json["compiler"].text());
  if (id != cmake_ids.end()) result.compiler = static_cast<CompilerKind>(id - cmake_ids.begin());
  for (const auto& each : json["exceptions"].items())
    result.exceptions.push_back({each["target"].text(), each["flags"].texts(), each["files"].paths()});
  for (const auto& target : json["rewrites"].keys())
    result.rewrites[target] = {json["rewrites"][target]["profile"].text(), json["rewrites"][target]["flags"].texts()};
  return result;
}

}  // namespace pgo
