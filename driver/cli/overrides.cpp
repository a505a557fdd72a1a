#include "driver/cli/overrides.hpp"

#include "driver/engine/rehearsal.hpp"
#include "driver/tools/build_environment.hpp"

namespace pgo::cli {
namespace {

Strings stages_for(const char* option, const char* kind, const Json& stages) {
  Strings names = stages.keys();
  std::erase_if(names, [&](const std::string& name) { return stages[name]["kind"].text() != kind; });
  if (names.empty())
    fail(codes::invalid_usage, fmt::format("{}: the recipe has no {} stage", option, kind),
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
  if (against == "as-is" && stages["benchmark"]["against"].text() == against) return;
  std::string name = against == "as-is" ? against : "shipped";
  while (!stages[name].is_null()) name += "_";
  for (const auto& each : stages_for("--against", "benchmark", stages)) {
    Json& benchmark = stages.member(each);
    std::vector<Json> compared =
        benchmark["of"].is_array() ? benchmark["of"].items() : std::vector<Json>{benchmark["of"]};
    compared.insert(compared.begin(), benchmark["against"]);
    benchmark.set("of", compared);
    benchmark.set("against", name);
  }
  stages.set(name, stage_for(against));
}

void set_place(const char* key, const std::string& directory, Json& root) {
  if (directory.empty()) return;
  for (const auto& name : stages_for(fmt::format("--{}", key).c_str(), "install", root["stages"]))
    root.member("stages").member(name).set(key, Rehearsal::literal(resolve(fs::current_path(), directory).string()));
}

}  // namespace

void adopt_own_flags(Document& document) {
  if (!document.root["project"].is_object() || document.root["project"].has_key("own_flags")) return;
  for (const auto& [name, value] : inherited_flags())
    document.root.member("project").member("own_flags").set(name, Rehearsal::literal(value));
}

void apply_overrides(const Arguments& arguments, Document& document) {
  set_place("prefix", arguments.prefix, document.root);
  set_place("destdir", arguments.destdir, document.root);
  if (!arguments.against.empty()) compare_against(arguments.against, document.root.member("stages"));
  if (!arguments.preset.empty()) document.root.member("project").set("preset", Rehearsal::literal(arguments.preset));
  if (!arguments.budget) return;
  Json& stages = document.root.member("stages");
  for (const auto& name : stages_for("--budget", "benchmark", stages)) {
    stages.member(name).set("budget", *arguments.budget);
    stages.member(name).set("rounds", {});
  }
}

}  // namespace pgo::cli
