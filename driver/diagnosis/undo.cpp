// Which of the driver's changes to a stage breaks it.
#include "driver/compiler/compiler.hpp"
#include "driver/compiler/front_end_cache.hpp"
#include "driver/diagnosis/search.hpp"
#include "driver/diagnosis/steps.hpp"
#include "driver/project/project_model.hpp"
#include "driver/recipe/exclusions.hpp"

namespace pgo {
namespace {

constexpr const char* every_file = "**";
constexpr const char* stage_apart = "trial-apart";

// The project may turn LTO on by itself.
bool is_compiled_for_lto(const fs::path& build) {
  if (!is_file(build / "compile_commands.json")) return false;
  return std::ranges::any_of(read_compile_commands(build), [](const CompileCommand& command) {
    return std::ranges::any_of(command.arguments, [](const std::string& flag) { return flag.starts_with("-flto"); });
  });
}

// The likeliest first.
std::vector<Change> changes_to_build(const Suspect& suspect) {
  const Session& run = suspect.run;
  const Stage& stage = suspect.definition();
  const Json& keys = suspect.keys();
  const Json& project = run.recipe().json()["project"];
  const TreeOffer tree = run.graph().offer_of(stage).tree.value_or(TreeOffer{});
  const InjectedFlags flags = stage.describe(run.recipe_view_of(stage)).flags;
  // Context-sensitive profiles tie builds together, so that the plain key cannot be changed in only one.
  const auto plainly_or_by_file = [&](const char* key, const Json& value) {
    const Json plain = suspect.setting(key, value);
    return suspect.trials.accepts(plain) ? plain : suspect.excluding(key, {every_file});
  };
  // The linker, the shared front end and flags would break later builds too, so they are undone for the project.
  const auto everywhere = [&](const char* key, const Json& value) {
    return keys.has_key(key) ? suspect.setting(key, value) : Json::object({{"project", Json::object({{key, value}})}});
  };
  const auto has_own = [&](const char* key) { return !(keys.has_key(key) ? keys : project)[key].items().empty(); };

  std::vector<Change> found;
  if (flags.empty()) return found;
  const auto& compiler = Compiler::of(run.graph().toolchain_of(stage).compiler()).traits();
  if (tree.lto != "off" && (!tree.lto.empty() || is_compiled_for_lto(run.work().stage(stage.name()) / "build")))
    found.push_back({changes::lto, tree.lto == "thin" ? compiler.thin_lto_title : "link-time optimization",
                     plainly_or_by_file("lto", "off")});
  if (tree.instrumented)
    found.push_back(
        {changes::instrumentation, "the instrumentation", suspect.excluding("profile", {every_file}), false});
  else if (!keys["profile"].is_null())
    found.push_back({changes::profile, "the profile", plainly_or_by_file("profile", {})});
  if (std::ranges::any_of(flags, [](const InjectedFlag& flag) { return has(flag.arguments, "-fuse-ld=lld"); }))
    found.push_back({changes::linker, "the linker lld", everywhere("linker", "project")});
  if (is_folder(front_end_directory(run.work().shared())) || !run.options().front_end_cache.empty())
    found.push_back({changes::front_end, "the shared front end", everywhere("share_front_end", false)});
  if (has_own("flags") || has_own("link_flags")) {
    found.push_back({changes::flags, "the recipe's own flags",
                     combined(everywhere("flags", Json::array()), everywhere("link_flags", Json::array()))});
  }
  return found;
}

// A stage of its own, since later stages would not accept such a build in the suspect's place.
Trial trial_apart(const Suspect& suspect, std::string label, const Json& changed_keys) {
  Json keys = suspect.keys();
  keys.set_all(changed_keys);
  const Suspect apart{suspect.run, suspect.trials, stage_apart, suspect.check};
  return apart.trial(std::move(label), stage_patch(stage_apart, keys));
}

TrialVerdict try_own_build(const Suspect& suspect) {
  if (suspect.keys()["as_is"].boolean()) return TrialVerdict::fails;
  Json keys = Json::object({{"as_is", true}});
  for (const char* key : {"instrument", "profile", "lto", "flags", "link_flags", "gates"}) keys.set(key, {});
  return suspect.trials.verdict_of(trial_apart(suspect, "the project's own build", keys));
}

Culprit blame(const Suspect& suspect, const Change& change, std::vector<Change> others = {}) {
  Culprit culprit{suspect.stage, change, std::move(others)};
  culprit.smallest_failing = culprit.base();
  if (!change.undo.is_null() && change.is_dispensable && std::ranges::all_of(culprit.others, &Change::is_dispensable))
    culprit.cure = combined(culprit.base(), change.undo);
  return culprit;
}

Trial trial_without(const Suspect& suspect, const std::vector<Change>& undone) {
  Strings words;
  for (const auto& change : undone) words.push_back(change.words);
  return suspect.trial(fmt::format("{} without {}", suspect.stage, join(words, ", ")), undoing(undone));
}

std::optional<Culprit> find_change_to_build(const Suspect& suspect) {
  std::vector<Change> undone = changes_to_build(suspect);
  // Most failures are the project's own, and one trial settles that.
  const TrialVerdict own_build = try_own_build(suspect);
  if (own_build == TrialVerdict::fails) return blame(suspect, {changes::project, "the project"});
  for (const auto& change : undone) {
    // Files that are excluded from the counters would still be linked with their runtime.
    const Trial trial =
        change.name == changes::instrumentation
            ? trial_apart(suspect, suspect.stage + " without " + change.words, Json::object({{"instrument", {}}}))
            : trial_without(suspect, {change});
    if (suspect.trials.passes(trial)) return blame(suspect, change);
  }

  if (undone.size() > 1 && suspect.trials.passes(trial_without(suspect, undone))) {
    // Several changes each cause the failure. Put back every change with which the stage still passes.
    for (size_t i = undone.size(); i-- > 0;) {
      std::vector<Change> fewer = undone;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      if (!fewer.empty() && suspect.trials.passes(trial_without(suspect, fewer))) undone = fewer;
    }
    return blame(suspect, undone.front(), {undone.begin() + 1, undone.end()});
  }
  const Toolchain* toolchain = suspect.toolchain();
  if (own_build != TrialVerdict::passes || toolchain == nullptr) return std::nullopt;
  return blame(suspect, {changes::compiler, fmt::format("{} {}", Compiler::of(toolchain->compiler()).traits().title,
                                                        toolchain->version())});
}

std::optional<Culprit> find_lever(const Suspect& suspect) {
  const Strings levers = suspect.run.records().at(suspect.stage).outputs.statistics["levers"].texts();
  const auto without = [&](const Strings& dropped) {
    return Change{changes::lever, "the lever " + join(dropped, " and "),
                  suspect.setting("levers", all_but(levers, dropped))};
  };
  for (const auto& lever : levers) {
    if (suspect.trials.passes(trial_without(suspect, {without({lever})}))) return blame(suspect, without({lever}));
  }
  if (levers.size() > 1 && suspect.trials.passes(trial_without(suspect, {without(levers)})))
    return blame(suspect, without(levers));
  return std::nullopt;
}

}  // namespace

std::optional<Culprit> find_change(const Suspect& suspect) {
  const std::string& kind = suspect.definition().kind();
  if (kind == "build") return find_change_to_build(suspect);
  if (kind == "tune") return find_lever(suspect);
  const Change change = kind == "bolt"
                            ? Change{changes::bolt, "BOLT", suspect.excluding("bolt", {every_function})}
                            : Change{changes::bolt, "BOLT's instrumentation",
                                     stage_patch(suspect.stage, Json::object({{"method", "steps"}, {"flags", {}}}))};
  if (suspect.trials.passes(trial_without(suspect, {change}))) return blame(suspect, change);
  // The sampler may not run here, but the program has passed without BOLT.
  if (kind != "bolt" && !suspect.last_good.empty()) return blame(suspect, {change.name, change.words});
  return std::nullopt;
}

}  // namespace pgo
