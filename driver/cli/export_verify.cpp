// `export --verify`: whether a plain build gets the gain, and whether a second training would give the same.
#include <unistd.h>

#include "driver/cli/export.hpp"
#include "driver/cli/last_run.hpp"
#include "driver/engine/experiment.hpp"
#include "driver/engine/rehearsal.hpp"
#include "driver/export/plain_build.hpp"
#include "driver/formats/elf.hpp"
#include "driver/report/display.hpp"
#include "driver/report/summary.hpp"

namespace pgo::cli {
namespace {

constexpr double least_share_of_gain = 0.9;

Strings functions_that_vary(const Profile& first, const Profile& second) {
  std::map<std::string, int64_t> differences;
  for (const auto& function : first.counts()) differences[function.name] += static_cast<int64_t>(function.count);
  for (const auto& function : second.counts()) differences[function.name] -= static_cast<int64_t>(function.count);
  ProfileCounts varying;
  for (const auto& [name, difference] : differences)
    varying.push_back({name, 0, static_cast<uint64_t>(std::abs(difference))});
  Strings names;
  for (const auto& function : hottest(varying, varying.size()))
    names.push_back(brief_name(readable_name(function.name)));
  return names;
}

class Verifier {
 public:
  Verifier(Session& session, std::string stage, const VariantRequest& variant, Progress& progress)
      : session_(session),
        stages_(session.recipe().json()["stages"]),
        stage_(std::move(stage)),
        variant_(variant),
        runner_(fresh_directory(place_) / "logs", progress, session.options().jobs) {}

  Verification run(const fs::path& directory) {
    const std::map<std::string, fs::path> files = build_plainly(variant_, directory, place_, runner_);
    result_.text = "A clean copy of the source builds with the export.\n";
    time(files);
    train_again();
    if (!has_error(result_.findings)) remove_tree(place_);
    return result_;
  }

 private:
  void time(const std::map<std::string, fs::path>& files) {
    const auto times_it = [&](const std::string& name) {
      const auto record = session_.records().find(name);
      return record != session_.records().end() && record->second.outputs.measurement &&
             record->second.outputs.measurement->find(stage_) != nullptr;
    };
    const auto benchmark = std::ranges::find_if(stages_.keys(), times_it);
    if (files.empty() || benchmark == stages_.keys().end()) {
      result_.text += files.empty() ? "It is not timed, since the product is a static library.\n"
                                    : "It is not timed, since no benchmark timed the stage.\n";
      return;
    }
    Json patch = Json::object({{"plain-build", Json::object({{"kind", "prebuilt"}})},
                               {*benchmark, Json::object({{"of", Strings{stage_, "plain-build"}}})}});
    for (const auto& [target, file] : files)
      patch.member("plain-build").member("binaries").set(target, Rehearsal::literal(file.string()));
    patch.member(*benchmark).set("gates", Json::object({{"max_slowdown", false}}));
    Experiment experiment(session_, Json::object({{"stages", patch}}), place_);
    experiment.bring_up_to_date("plain-build", runner_);
    const Outputs outputs = experiment.bring_up_to_date(*benchmark, runner_);
    const Measurement& measurement = require_figure(outputs.measurement, "a measurement");
    if (experiment.session()
            .graph()
            .offer_of(experiment.session().graph().at(*benchmark))
            .measurement.needs_same_output)
      append(result_.findings, measurement.output_findings);
    if (measurement.find(stage_) != nullptr && measurement.find("plain-build") != nullptr) judge(measurement);
  }

  void judge(const Measurement& measurement) {
    const MeasuredSide& installed = *measurement.find(stage_);
    const MeasuredSide& plain = *measurement.find("plain-build");
    result_.figures.set_all(
        Json::object({{"export", measurement.to_json(plain)}, {"installed", measurement.to_json(installed)}}));
    result_.text +=
        "Over " + measurement.reference().stage + ":\n" +
        format_table({{stage_, describe_speedup(installed.speedup)}, {"the export", describe_speedup(plain.speedup)}});
    const double gain = installed.speedup.ratio;
    // The placement of code alone makes two builds differ by about as much as a benchmark tolerates.
    const double needed = std::min((1 + (least_share_of_gain * (gain - 1))) / gain, 1 - default_max_slowdown);
    if (measurement.is_too_short() || measurement.speedup_of(plain, installed).high >= needed) return;
    result_.findings.push_back(error(
        codes::below_speedup,
        fmt::format("a plain build with the export gains {:.2f}x, where {} gains {:.2f}x", plain.speedup.ratio, stage_,
                    gain),
        fmt::format("The build and its log are in {}. Compare its commands with the stage's.", short_path(place_))));
  }

  void train_again() {
    const std::string& build = variant_.tree.origin.optimization.build_stage;
    const std::string training = stages_[build]["profile"].text();
    if (stages_[training]["kind"].text() != "train" || !session_.records().contains(stages_[training]["of"].text()))
      return;
    Experiment experiment(session_, Json::object(), place_);
    const Profile& first = require_figure(session_.records().at(training).outputs.profile, "a profile");
    const Profile second = require_figure(experiment.bring_up_to_date(training, runner_).profile, "a profile");
    const bool is_same = first.largest_file.filename() == second.largest_file.filename();
    const Strings varying = functions_that_vary(first, second);
    const bool has_same_code = is_same || code_of(experiment.bring_up_to_date(build, runner_)) ==
                                              code_of(session_.records().at(build).outputs);
    result_.figures.set_all(
        Json::object({{"same_profile", is_same}, {"same_code", has_same_code}, {"varying_functions", varying}}));
    result_.text +=
        is_same
            ? "A second training gives the same profile, and so the same binary.\n"
            : fmt::format("A second training gives another profile, and {} machine code. What varies: {}.\n",
                          has_same_code ? "the same" : "other", varying.empty() ? "only values" : join_some(varying));
  }

  static Strings code_of(const Outputs& outputs) {
    Strings code;
    for (const auto& binary : require_figure(outputs.tree, "its binaries").optimized())
      code.push_back(hash_text(section_of(binary.file, ".text")));
    return code;
  }

  Session& session_;
  const Json& stages_;
  std::string stage_;
  const VariantRequest& variant_;
  fs::path place_ = session_.work().shared() / "export-verify";
  Runner runner_;
  Verification result_;
};

}  // namespace

Verification verify_export(const Arguments& arguments, const WorkDir& work, const RunResult& result,
                           const std::string& stage, const VariantRequest& variant, const fs::path& directory) {
  LastRun run(arguments, work, result);
  Display display(STDERR_FILENO, Style::is_terminal(STDERR_FILENO));
  run.load_records();
  return Verifier(run.session(), stage, variant, display).run(directory);
}

}  // namespace pgo::cli
