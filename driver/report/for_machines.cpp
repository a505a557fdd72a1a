// The reports that programs read.
#include <algorithm>

#include "driver/report/formats.hpp"
#include "driver/report/markup.hpp"
#include "driver/report/style.hpp"
#include "driver/report/summary.hpp"

namespace pgo {

std::string junit_report(const RunResult& result) {
  // Findings from before the first stage, or from a rehearsal, go into a test case of their own.
  std::vector<StageResult> stages{{"preflight", "", Status::ran}};
  stages.insert(stages.end(), result.stages.begin(), result.stages.end());
  const auto place_of = [&](const Finding& finding) {
    const auto stage = std::ranges::find(result.stages, finding.stage, &StageResult::name);
    return stage == result.stages.end() ? 0 : static_cast<size_t>(stage - result.stages.begin()) + 1;
  };
  std::string cases;
  size_t failures = 0;
  size_t skipped = 0;
  for (size_t i = 0; i < stages.size(); ++i) {
    std::string body;
    std::string output = describe_outcome(stages[i]) + "\n";
    if (const std::string gain = describe_gain(result, stages[i].name); !gain.empty()) output += gain + "\n";
    for (const auto& finding : result.findings) {
      if (place_of(finding) != i) continue;
      const std::string text = format_finding(finding, {});
      if (finding.severity != Severity::error || !body.empty())
        output += text;
      else
        body = fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", escape_markup(finding.code),
                           escape_markup(finding.message), escape_markup(text));
    }
    failures += body.empty() ? 0 : 1;
    if (body.empty() && stages[i].status == Status::skipped) {
      body = "<skipped/>";
      ++skipped;
    }
    cases += fmt::format(
        "    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">{}<system-out>{}</system-out></testcase>\n",
        escape_markup(result.recipe), escape_markup(stages[i].name), stages[i].seconds, body,
        escape_markup(trim(output)));
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" "
      "errors=\"0\" skipped=\"{}\" time=\"{:.3f}\">\n{}  </testsuite>\n</testsuites>\n",
      escape_markup(result.recipe), stages.size(), failures, skipped, result.seconds, cases);
}

std::string manifest_report(const RunResult& result) {
  Json stages = Json::array();
  const Json all = result.to_json();
  for (const auto& stage : all["stages"].items()) {
    Json& entry = stages.push(Json::object());
    for (const char* key : {"name", "kind", "status", "flags", "sha256"}) entry.set(key, stage[key]);
    const std::string& name = stage["name"].text();
    if (const Measurement* measurement = measurement_of(result, name))
      entry.set("speedup", measurement->to_json(*measurement->find(name)));
  }
  const Json manifest = Json::object({{"version", result_version},
                                      {"recipe", result.recipe},
                                      {"ok", result.ok()},
                                      {"driver", PGO_DRIVER_VERSION},
                                      {"sources", all["sources"]},
                                      {"toolchains", all["toolchains"]},
                                      {"stages", stages}});
  return manifest.dump(2) + "\n";
}

}  // namespace pgo
