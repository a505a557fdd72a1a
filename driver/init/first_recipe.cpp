#include "driver/init/first_recipe.hpp"

#include "driver/build_system/build_system.hpp"
#include "driver/recipe/recipe.hpp"
#include "driver/tools/toolchain.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

std::string literal(std::string_view text) { return replace_all(text, "${", "$${"); }

// As people write it, with spaces.
std::string on_one_line(const Json& value) {
  Strings parts;
  for (size_t i = 0; i < value.items().size(); ++i)
    parts.push_back((value.is_object() ? Json(value.keys()[i]).dump() + ": " : "") + on_one_line(value.items()[i]));
  if (parts.empty()) return value.dump();
  if (value.is_array() && value.items()[0].is_object()) return "[\n      " + join(parts, ",\n      ") + "\n    ]";
  return value.is_object() ? "{ " + join(parts, ", ") + " }" : "[" + join(parts, ", ") + "]";
}

std::string member(std::string_view key, const Json& value, const std::string& comment = "") {
  return fmt::format("{}    \"{}\": {}", comment.empty() ? "" : "    // " + comment + "\n", key, on_one_line(value));
}

std::string section(const char* key, const Strings& members) {
  return fmt::format("  \"{}\": {{\n{}\n  }}", key, join(members, ",\n"));
}

// A switch, a small number or a build type. Any other value may be a secret.
bool is_setting(const std::string& value) {
  return value.size() < 4 ||
         mentions(value, "^(true|false|none|auto|enabled|disabled|release|debug|relwithdebinfo|minsizerel)$");
}

std::string param_for(const std::string& define) {
  std::string name = "D_";
  for (const unsigned char c : define) name += std::isalnum(c) != 0 ? static_cast<char>(std::toupper(c)) : '_';
  return name;
}

std::string params_section(const FirstRecipe& recipe) {
  Strings members;
  for (const auto& [name, value] : recipe.defines) {
    if (!is_setting(value))
      members.push_back(member(param_for(name), Json::object({{"default", literal(value)}, {"public", false}})));
  }
  if (members.empty()) return "";
  return "  // A bundle leaves out the values that are not public.\n" + section("params", members) + ",\n";
}

Strings project_members(const FirstRecipe& recipe, const Survey& survey) {
  const auto relative = [&](const fs::path& path) {
    return literal(path.lexically_relative(recipe.file.parent_path()).string());
  };
  Strings members{member("source", relative(recipe.source))};
  if (!build_system(recipe.system).traits().lists_commands)
    members.push_back(member("system", to_string(recipe.system)));
  if (!recipe.configure_args.empty()) members.push_back(literal(member("configure_args", recipe.configure_args)));
  if (!recipe.goals.empty()) members.push_back(literal(member("goals", recipe.goals)));
  if (!recipe.preset.empty()) members.push_back(member("preset", literal(recipe.preset)));
  Strings targets = recipe.targets;
  if (!recipe.trainer_target.empty()) targets.push_back(recipe.trainer_target);
  const Strings others = survey.names([&](const auto& each) { return !each.is_helper && !has(targets, each.name); });
  members.push_back(
      member("targets", targets, others.empty() ? "" : fmt::format("The project also has: {}.", join_some(others, 8))));
  if (!recipe.trainer_target.empty())
    members.push_back(
        member("optimize", recipe.targets,
               fmt::format("{} only runs the library, for the training and the benchmark.", recipe.trainer_target)));
  Strings sources;
  for (const auto& path : recipe.trainer_sources) sources.push_back(relative(path));
  if (!sources.empty()) members.push_back(member("trainer", sources));
  Json defines = Json::object();
  for (const auto& [name, value] : recipe.defines)
    defines.set(name, is_setting(value) ? literal(value) : fmt::format("${{{}}}", param_for(name)));
  if (!recipe.defines.empty()) members.push_back(member("defines", defines));
  return members;
}

Strings workload_members(const TypedWorkloads& workloads, bool by_tests) {
  if (by_tests && workloads.test.is_null()) {
    return {
        member("train", workloads.train,
               R"(Tests dwell on rare cases. A real job trains better: { "run": ["${binary}", "typical-input"] })")};
  }
  const std::string train =
      member("train", workloads.train, "Make it like the real work: code that does not run here gains nothing.");
  const std::string why = "The gain is measured on this. Other input than the training's keeps the figure honest.";
  if (!workloads.test.is_null()) return {train, member("test", workloads.test, why)};
  return {train, fmt::format("    // {}\n    // \"test\": {{ \"run\": [\"${{binary}}\", \"other-input\"] }}", why)};
}

Strings stage_members(const FirstRecipe& recipe, const Survey& survey) {
  const Json stages = load_document(recipe.extends).root["stages"];
  if (stages.has_key("as-is")) {
    Strings members{
        member("install", Json::object({{"tests", true}}), "The project's own tests must pass on what is installed.")};
    if (can_rewrite(survey, recipe)) return members;
    for (const auto& name : stages.keys()) {
      if (contains(name, "bolt")) members.push_back(member(name, {}));
    }
    return members;
  }
  Strings built = stages["benchmark"]["of"].texts();
  Strings timed{"baseline"};
  append(timed, built);
  return {member("as-is", Json::object({{"kind", "build"}, {"as_is", true}}),
                 "The project as it builds today. The gain is measured against this."),
          member("benchmark", Json::object({{"of", timed}, {"against", "as-is"}})),
          member("install", Json::object({{"of", built}, {"against", "as-is"}}),
                 "The simplest of these that no other measurably beats.")};
}

}  // namespace

std::string recipe_text(const Survey& survey, const FirstRecipe& recipe, const TypedWorkloads& workloads) {
  const std::string gcc = ToolchainRequest::parse(recipe.toolchain).gcc;
  return fmt::format(
      "{{\n  \"version\": 1,\n{}  // The built-in pipelines: {}.\n  \"extends\": {},\n{}{},\n{},\n{}\n}}\n",
      is_plain_name(survey.name) ? fmt::format("  \"name\": \"{}\",\n", survey.name) : "",
      join(builtin_recipes(), ", "), Json(recipe.extends).dump(),
      gcc.empty() ? "" : fmt::format("  \"toolchain\": {},\n", Json(gcc).dump()),
      params_section(recipe) + section("project", project_members(recipe, survey)),
      section("workloads", workload_members(workloads, recipe.by_tests)),
      section("stages", stage_members(recipe, survey)));
}

}  // namespace pgo
