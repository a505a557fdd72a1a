#include "driver/model/breakdown.hpp"

namespace pgo {
namespace {

Json split_json(const TimeSplit& split) {
  return Json::object({{"stage", split.stage},
                       {"own", split.own},
                       {"allocator", split.allocator},
                       {"libraries", split.libraries},
                       {"kernel", split.kernel},
                       {"waiting", split.waiting},
                       {"largest_library", split.largest_library}});
}

TimeSplit read_split(const Json& json) {
  return {json.text_at("stage"),          json.number_at("own"),    json.number_at("allocator"),
          json.number_at("libraries"),    json.number_at("kernel"), json.number_at("waiting"),
          json.text_at("largest_library")};
}

}  // namespace

Json Breakdown::to_json() const {
  Json list = Json::array();
  for (const auto& [name, seconds_before, seconds_after] : changes)
    list.push(Json::object({{"name", name}, {"seconds_before", seconds_before}, {"seconds_after", seconds_after}}));
  return Json::object({{"before", split_json(before)},
                       {"after", split_json(after)},
                       {"not_sampled", not_sampled},
                       {"trained_share", trained_share},
                       {"hottest", pgo::to_json(hottest)},
                       {"untrained", pgo::to_json(untrained)},
                       {"changes", list}});
}

Breakdown Breakdown::from_json(const Json& json) {
  Breakdown breakdown{.before = read_split(json["before"]),
                      .after = read_split(json["after"]),
                      .not_sampled = json["not_sampled"].text(),
                      .hottest = hot_functions_from_json(json["hottest"]),
                      .untrained = hot_functions_from_json(json["untrained"])};
  if (json["trained_share"].is_number()) breakdown.trained_share = json["trained_share"].number();
  for (const auto& item : json["changes"].items())
    breakdown.changes.push_back(
        {item.text_at("name"), item.number_at("seconds_before"), item.number_at("seconds_after")});
  return breakdown;
}

}  // namespace pgo
