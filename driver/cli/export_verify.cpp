#include "driver/cli/export_verify.hpp"

#include "driver/cli/open_recipe.hpp"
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
  Verifier(Session& session, std::string stage, const ExportRequest& request)
      : session_(session), stage_(std::move(stage)), request_(request) {}

  Verification run() {
    Confinement::always_allow(session_.recipe().writable());
    for (const auto& variant : request_.variants) add_plain_build(variant);
    result_.text = "A clean copy of the source builds with the export.\n";
    time();
    train_again();
    if (!has_error(result_.findings)) remove_tree(place_);
    return result_;
  }

 private:
  void add_plain_build(const VariantRequest& variant) {
    const std::string name = &variant == &variant_ ? "plain-build" : variant_name(variant.tree);
    const auto files = build_plainly(variant, request_.directory, fresh_directory(place_ / name), runner_);
    for (const auto& [target, file] : files) {
      Json& stage = added_.member(name);
      stage.set("kind", "prebuilt");
      stage.member("binaries").set(target, Rehearsal::literal(file.string()));
    }
  }

  // The reference will do if it is the user's own build with that compiler.
  std::string stage_without_profile(const VariantRequest& variant, const std::string& reference) {
    if (stages_[reference]["as_is"].boolean() &&
        compiler_of(require_figure(session_.records().at(reference).outputs.tree, "its binaries")) ==
            compiler_of(variant.tree))
      return reference;
    std::string name = variant_name(variant.tree) + "-plain";
    added_.set(name, stages_[variant.tree.origin.optimization.build_stage])
        .set_all(Json::object({{"profile", {}}, {"lto", {}}, {"candidate", false}}));
    return name;
  }

  void time() {
    const auto times_it = [&](const std::string& name) {
      const auto record = session_.records().find(name);
      return record != session_.records().end() && record->second.outputs.measurement &&
             record->second.outputs.measurement->find(stage_) != nullptr;
    };
    const auto benchmark = std::ranges::find_if(stages_.keys(), times_it);
    if (added_.is_null() || benchmark == stages_.keys().end()) {
      result_.text += added_.is_null() ? "It is not timed, since the product is a static library.\n"
                                       : "It is not timed, since no benchmark timed the stage.\n";
      return;
    }
    // Each plain build with another compiler than the fastest, and the stage with that compiler and no profile.
    std::vector<std::pair<std::string, std::string>> others;
    const std::string& reference = stages_[*benchmark]["against"].text();
    for (const auto& variant : request_.variants | std::views::drop(1))
      others.emplace_back(variant_name(variant.tree), stage_without_profile(variant, reference));

    Json patch = added_;
    patch.set(*benchmark, Json::object({{"of", concatenated({{stage_}, added_.keys()})},
                                        {"gates", Json::object({{"max_slowdown", false}})}}));
    // Each side is wanted to the end, so none is a rival that could leave.
    patch.set(stage_, Json::object({{"candidate", false}}));
    Experiment experiment(session_, Json::object({{"stages", patch}}), place_);
    for (const auto& name : added_.keys()) experiment.bring_up_to_date(name, runner_);
    const Outputs outputs = experiment.bring_up_to_date(*benchmark, runner_);
    const Measurement& measurement = require_figure(outputs.measurement, "a measurement");
    const Graph& graph = experiment.session().graph();
    if (graph.offer_of(graph.at(*benchmark)).measurement.needs_same_output)
      append(result_.findings, measurement.output_findings);
    if (measurement.sides.empty()) return;
    judge(measurement);
    for (const auto& [name, plain_stage] : others) judge_other(measurement, name, plain_stage);
  }

  void judge_other(const Measurement& measurement, const std::string& name, const std::string& plain_stage) {
    const MeasuredSide& plain = *std::ranges::find(measurement.sides, plain_stage, &MeasuredSide::stage);
    const Speedup gain = measurement.speedup_of(*measurement.find(name), plain);
    result_.figures.member("other_compilers")
        .set(name, Json::object({{"speedup", gain.ratio}, {"low", gain.low}, {"high", gain.high}}));
    result_.text +=
        fmt::format("With {}, over that compiler's build without the export: {}\n", name, describe_speedup(gain));
    if (measurement.is_too_short() || gain.high >= 1 - default_max_slowdown) return;
    result_.findings.push_back(error(
        codes::below_speedup, fmt::format("with {}, the export makes a plain build slower: {:.2f}x", name, gain.ratio),
        fmt::format("Remove data/{} from the export. That compiler then builds without a profile.", name)));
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
  const Json& stages_ = session_.recipe().json()["stages"];
  std::string stage_;
  const ExportRequest& request_;
  const VariantRequest& variant_ = request_.variants.at(0);
  // The stages that it adds to the recipe.
  Json added_;
  fs::path place_ = session_.work().shared() / "export-verify";
  Display display_;
  Runner runner_{fresh_directory(place_) / "logs", display_, session_.options().jobs};
  Verification result_;
};

}  // namespace

Verification verify_export(const Arguments& arguments, const WorkDir& work, const RunResult& result,
                           const std::string& stage, const ExportRequest& request) {
  LastRun run(arguments, work, result);
  run.load_records();
  return Verifier(run.session(), stage, request).run();
}

}  // namespace pgo::cli
