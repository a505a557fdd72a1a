#include "driver/model/outputs.hpp"

namespace pgo {
namespace {

Profile read_profile(const Json& json) {
  const Json& metrics = json["metrics"];
  const auto kind = profile_kind_named(metrics.text_at("kind"));
  if (!kind) throw JsonError("the profile is of no known kind", 0);
  const auto files = json["details"]["profiles"].text_members();
  std::map<std::string, uint64_t> weights;
  const Json& by_case = json["details"]["case_weights"];
  for (const auto& name : by_case.keys()) weights[name] = by_case.count_at(name);
  return {.kind = *kind,
          .files = {files.begin(), files.end()},
          .largest_file = json.text_at("profile"),
          .coverage = Coverage::from_json(metrics),
          .parent = json["details"]["parent"].text(),
          .untrained_targets = json["details"]["untrained_targets"].texts(),
          .has_unique_names = json["details"]["has_unique_names"].boolean(),
          .source_directory = json["details"]["source_directory"].text(),
          .case_weights = weights};
}

}  // namespace

Paths Outputs::files() const {
  Paths all = other_files;
  if (profile) append(all, profile->all_files());
  if (tree) {
    for (const auto& binary : tree->binaries) all.push_back(binary.file);
  }
  return all;
}

Json Outputs::to_json() const {
  Json metrics = statistics;
  Json details = Json::object();
  if (tree && tree->directory == tree->origin.build_directory) {
    details.set_all(Json::object({{"targets", tree->origin.targets},
                                  {"install_inputs", tree->origin.install_inputs},
                                  {"has_install_rules", tree->origin.has_install_rules}}));
  }
  if (profile) {
    metrics.set("kind", to_string(profile->kind));
    metrics.set_all(profile->coverage.to_json());
    details.set_all(Json::object({{"profiles", profile->files},
                                  {"parent", profile->parent},
                                  {"untrained_targets", profile->untrained_targets},
                                  {"has_unique_names", profile->has_unique_names},
                                  {"source_directory", profile->source_directory},
                                  {"case_weights", profile->case_weights}}));
  }
  if (fit) metrics.set_all(fit->to_json());
  if (measurement) measurement->write(metrics, details);
  if (installation) {
    metrics.set("prefix", installation->prefix);
    metrics.set("chosen", installation->chosen);
    if (!installation->packages.empty()) metrics.set("packages", installation->packages);
    if (!installation->archive.empty()) metrics.set("archive", installation->archive);
  }
  return Json::object({{"build", tree ? as_json(*tree) : Json()},
                       {"profile", profile ? Json(profile->largest_file) : Json()},
                       {"metrics", metrics},
                       {"details", details}});
}

Outputs Outputs::from_json(const Json& json) {
  Outputs outputs;
  const Json& metrics = json["metrics"];
  // A benchmark's metrics are named after stages, so none of the names below means anything there.
  if (json["details"].has_key("output_findings")) {
    outputs.measurement = Measurement::read(metrics, json["details"]);
    return outputs;
  }
  if (json["build"].is_object()) outputs.tree = read_as<Tree>(json["build"]);
  if (!json["profile"].text().empty()) outputs.profile = read_profile(json);
  if (metrics.has_key("stale")) outputs.fit = Fit::from_json(metrics);
  if (metrics.has_key("prefix"))
    outputs.installation = {metrics.text_at("prefix"), metrics["archive"].text(), metrics["chosen"].text(),
                            metrics["packages"].paths()};
  outputs.statistics.set_all(metrics);
  return outputs;
}

}  // namespace pgo
