#include "driver/cli/overrides.hpp"

#include "driver/engine/rehearsal.hpp"

namespace pgo::cli {
namespace {

Strings benchmarks_for(const char* option, const Json& stages) {
  Strings names = stages.keys();
  std::erase_if(names, [&](const std::string& name) { return stages[name]["kind"].text() != "benchmark"; });
  if (names.empty())
    fail(codes::invalid_usage, fmt::format("{}: the recipe has no benchmark stage", option),
         "Add one, or leave the option out.");
  return names;
}

Json stage_for(const std::string& against) {
  if (against == "as-is") return Json::object({{"kind", "build"}, {"as_is", true}});
  const fs::path file = resolve(fs::current_path(), against);
  if (!is_file(file)) {
    const auto on_path = contains(against, "/") ? std::nullopt : find_program(against);
    fail(codes::invalid_usage, fmt::format("--against {}: there is no such file", against),
         on_path ? fmt::format("Did you mean {}?", on_path->string())
                 : "Name the program that you ship, or write as-is.");
  }
  return Json::object({{"kind", "prebuilt"}, {"binaries", Rehearsal::literal(file.string())}});
}

// The recipe's own reference is still timed, since it shows how much of the difference is the compiler's.
void compare_against(const std::string& against, Json& stages) {
  std::string name = against == "as-is" ? against : "shipped";
  while (!stages[name].is_null()) name += "_";
  for (const auto& each : benchmarks_for("--against", stages)) {
    Json& benchmark = stages.member(each);
    std::vector<Json> compared =
        benchmark["of"].is_array() ? benchmark["of"].items() : std::vector<Json>{benchmark["of"]};
    compared.insert(compared.begin(), benchmark["against"]);
    benchmark.set("of", compared);
    benchmark.set("against", name);
  }
  stages.set(name, stage_for(against));
}

}  // namespace

void apply_overrides(const Arguments& arguments, Document& document) {
  if (!arguments.against.empty()) compare_against(arguments.against, document.root.member("stages"));
  if (!arguments.preset.empty()) document.root.member("project").set("preset", Rehearsal::literal(arguments.preset));
  if (!arguments.budget) return;
  Json& stages = document.root.member("stages");
  for (const auto& name : benchmarks_for("--budget", stages)) {
    stages.member(name).set("budget", *arguments.budget);
    stages.member(name).set("rounds", {});
  }
}

}  // namespace pgo::cli
