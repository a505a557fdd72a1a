#include "driver/model/measurement.hpp"

#include <algorithm>

namespace pgo {

const MeasuredSide* Measurement::find(const std::string& stage) const {
  const auto all = compared();
  const auto side = std::ranges::find(all, stage, &MeasuredSide::stage);
  return side == all.end() ? nullptr : &*side;
}

Json Measurement::to_json(const MeasuredSide& side) const {
  return Json::object({{"speedup", side.speedup.ratio},
                       {"low", side.speedup.low},
                       {"high", side.speedup.high},
                       {"rounds", side.seconds.size()},
                       {"against", reference().stage}});
}

void Measurement::write(Json& metrics, Json& details) const {
  for (const auto& side : compared()) metrics.set(side.stage, to_json(side));
  for (const auto& side : sides) details.member("seconds").set(side.stage, side.seconds);
  details.set("output_findings", pgo::to_json(output_findings));
}

Measurement Measurement::read(const Json& metrics, const Json& details) {
  Measurement measurement{{}, findings_from_json(details["output_findings"])};
  for (const auto& stage : details["seconds"].keys()) {
    MeasuredSide& side = measurement.sides.emplace_back(MeasuredSide{stage});
    for (const auto& round : details["seconds"][stage].items()) side.seconds.push_back(round.number());
    if (const Json& entry = metrics[stage]; measurement.sides.size() > 1)
      side.speedup = {entry.number_at("speedup"), entry.number_at("low"), entry.number_at("high")};
  }
  return measurement;
}

}  // namespace pgo
