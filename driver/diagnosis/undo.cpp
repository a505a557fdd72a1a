#include "driver/diagnosis/undo.hpp"

#include "driver/compiler/compiler.hpp"
#include "driver/compiler/sharing.hpp"
#include "driver/engine/rehearsal.hpp"
#include "driver/project/project_model.hpp"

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
std::vector<Change> changes_to_build(Session& run, const std::string& name, const Trials& trials) {
  const Stage& stage = run.graph().at(name);
  const Json& keys = run.recipe().json()["stages"][name];
  const Json& project = run.recipe().json()["project"];
  const TreeOffer tree = run.graph().offer_of(stage).tree.value_or(TreeOffer{});
  const InjectedFlags flags = stage.describe(run.recipe_view_of(stage)).flags;
  // Context-sensitive profiles tie builds together, so that the plain key cannot be changed in only one.
  const auto plainly_or_by_file = [&](const char* key, const Json& value) {
    const Json plain = stage_patch(name, Json::object({{key, value}}));
    return trials.accepts(plain) ? plain : excluding(run, name, key, {every_file});
  };
  // The linker, the shared front end and flags would break later builds too, so they are undone for the project.
  const auto everywhere = [&](const char* key, const Json& value) {
    const Json setting = Json::object({{key, value}});
    return keys.has_key(key) ? stage_patch(name, setting) : Json::object({{"project", setting}});
  };
  const auto has_own = [&](const char* key) { return !(keys.has_key(key) ? keys : project)[key].items().empty(); };

  std::vector<Change> found;
  if (flags.empty()) return found;
  if (tree.lto != "off" && (!tree.lto.empty() || is_compiled_for_lto(run.work().stage(name) / "build")))
    found.push_back({changes::lto,
                     tree.lto == "thin"
                         ? Compiler::of(run.graph().toolchain_of(stage).compiler()).traits().thin_lto_title
                         : "link-time optimization",
                     plainly_or_by_file("lto", "off")});
  if (tree.instrumented)
    found.push_back(
        {changes::instrumentation, "the instrumentation", excluding(run, name, "profile", {every_file}), false});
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
Trial trial_apart(const Session& run, const Suspect& suspect, std::string label, const Json& changed_keys) {
  Json keys = run.recipe().json()["stages"][suspect.stage];
  keys.set_all(changed_keys);
  return Suspect{stage_apart, suspect.check}.trial(std::move(label), stage_patch(stage_apart, keys));
}

Trial own_build_trial(const Session& run, const Suspect& suspect) {
  Json keys = Json::object({{"as_is", true}});
  for (const char* key : {"instrument", "profile", "lto", "flags", "link_flags", "gates"}) keys.set(key, {});
  return trial_apart(run, suspect, "the project's own build", keys);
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
  return suspect.trial(fmt::format("{} without {}", suspect.stage, join(words, ", ")),
                       Culprit{.stage = suspect.stage, .change = {}, .others = undone}.base());
}

std::optional<Culprit> find_change_to_build(Session& run, const Suspect& suspect, Trials& trials) {
  std::vector<Change> undone = changes_to_build(run, suspect.stage, trials);
  // Most failures are the project's own, and one trial settles that.
  const bool is_own_build = run.recipe().json()["stages"][suspect.stage]["as_is"].boolean();
  const TrialVerdict own_build = is_own_build ? TrialVerdict::fails : trials.verdict_of(own_build_trial(run, suspect));
  if (own_build == TrialVerdict::fails) return blame(suspect, {changes::project, "the project"});
  for (const auto& change : undone) {
    // Files that are excluded from the counters would still be linked with their runtime.
    const Trial trial =
        change.name == changes::instrumentation
            ? trial_apart(run, suspect, suspect.stage + " without " + change.words, Json::object({{"instrument", {}}}))
            : trial_without(suspect, {change});
    if (trials.passes(trial)) return blame(suspect, change);
  }

  if (undone.size() > 1 && trials.passes(trial_without(suspect, undone))) {
    // Several changes each cause the failure. Put back every change with which the stage still passes.
    for (size_t i = undone.size(); i-- > 0;) {
      std::vector<Change> fewer = undone;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      if (!fewer.empty() && trials.passes(trial_without(suspect, fewer))) undone = fewer;
    }
    return blame(suspect, undone.front(), {undone.begin() + 1, undone.end()});
  }
  const Toolchain* toolchain = run.toolchains().of(run.graph().at(suspect.stage), run.records());
  if (own_build != TrialVerdict::passes || toolchain == nullptr) return std::nullopt;
  return blame(suspect, {changes::compiler, fmt::format("{} {}", Compiler::of(toolchain->compiler()).traits().title,
                                                        toolchain->version())});
}

std::optional<Culprit> find_lever(Session& run, const Suspect& suspect, Trials& trials) {
  const Strings levers = run.records().at(suspect.stage).outputs.statistics["levers"].texts();
  const auto without = [&](const Strings& dropped) {
    Strings rest = levers;
    std::erase_if(rest, [&](const std::string& name) { return has(dropped, name); });
    return Change{changes::lever, "the lever " + join(dropped, " and "),
                  stage_patch(suspect.stage, Json::object({{"levers", rest}}))};
  };
  for (const auto& lever : levers) {
    if (trials.passes(trial_without(suspect, {without({lever})}))) return blame(suspect, without({lever}));
  }
  if (levers.size() > 1 && trials.passes(trial_without(suspect, {without(levers)})))
    return blame(suspect, without(levers));
  return std::nullopt;
}

}  // namespace

Json excluding(const Session& run, const std::string& stage, const std::string& list, const Strings& names) {
  // A list in a patch replaces the recipe's.
  Json all = run.recipe().json()["stages"][stage]["exclude"][list];
  if (all.is_null()) all = Json::array();
  for (const auto& name : names) all.push(Rehearsal::literal(name));
  return stage_patch(stage, Json::object({{"exclude", Json::object({{list, all}})}}));
}

std::optional<Culprit> find_change(Session& run, const Suspect& suspect, Trials& trials) {
  const std::string& kind = run.graph().at(suspect.stage).kind();
  if (kind == "build") return find_change_to_build(run, suspect, trials);
  if (kind == "tune") return find_lever(run, suspect, trials);
  const Change change = kind == "bolt"
                            ? Change{changes::bolt, "BOLT", excluding(run, suspect.stage, "bolt", {every_function})}
                            : Change{changes::bolt, "BOLT's instrumentation",
                                     stage_patch(suspect.stage, Json::object({{"method", "steps"}, {"flags", {}}}))};
  if (trials.passes(trial_without(suspect, {change}))) return blame(suspect, change);
  // The sampler may not run here, but the program has passed without BOLT.
  if (kind != "bolt" && !suspect.last_good.empty()) return blame(suspect, {change.name, change.words});
  return std::nullopt;
}

}  // namespace pgo
