#include "driver/diagnosis/suspect.hpp"

#include "driver/build_system/contents.hpp"
#include "driver/compiler/file_exclusions.hpp"
#include "driver/engine/rehearsal.hpp"

namespace pgo {
namespace {

const std::optional<TreeOffer>& tree_of(const Session& run, const std::string& stage) {
  return run.graph().offer_of(run.graph().at(stage)).tree;
}

bool trains_for_bolt(const Session& run, const Stage& stage) {
  const auto& profile = run.graph().offer_of(stage).profile;
  return stage.kind() == "train" && profile && profile->kind == ProfileKind::bolt;
}

// The finished plain build of the same configuration, if there is another.
std::string plain_peer_of(Session& run, const std::string& build) {
  const TreeOffer own = tree_of(run, build).value_or(TreeOffer{});
  for (const auto& name : run.graph().names()) {
    if (name == build || !run.records().contains(name) || !is_plain_build(run, name)) continue;
    const TreeOffer other = tree_of(run, name).value_or(TreeOffer{});
    if (other.configuration == own.configuration && other.compilation == own.compilation) return name;
  }
  return "";
}

std::string reference_of(const Stage& failed, const Finding& error) {
  if (!error.is(codes::output_differs)) return "";
  return failed.kind() == "benchmark" ? failed.subjects().front() : failed.subjects().back();
}

Json check_for(const Session& run, const Stage& failed, const Finding& error) {
  Json check = Json::object({{"kind", "test"}, {"workload", Rehearsal::literal(error.workload)}});
  if (const std::string reference = reference_of(failed, error); !reference.empty()) {
    check.set("against", reference);
    check.set("score", run.recipe().json()["stages"][failed.name()]["score"]);
  }
  return check;
}

// The finished stages whose binaries may have the fault, each after those that it was made from.
Strings candidates_for(Session& run, const Stage& failed, const Finding& error) {
  Strings made;
  Strings subjects = failed.subjects();
  if (failed.kind() == "bolt") subjects = {failed.name()};
  if (failed.kind() == "install" && has(subjects, error.side)) subjects = {error.side};
  for (const auto& subject : subjects) {
    const std::string build = tree_of(run, subject).value_or(TreeOffer{}).build_stage;
    if (build.empty()) continue;
    for (const auto& name : {plain_peer_of(run, build), build, subject}) add_once(made, name);
  }
  std::erase_if(made, [&](const std::string& name) {
    return !run.records().contains(name) || name == failed.name() || name == reference_of(failed, error) ||
           !has({"build", "bolt", "tune"}, run.graph().at(name).kind());
  });
  return made;
}

Trial check_of(const std::string& stage, Json check) {
  check.set("of", stage);
  return {fmt::format("{} as it is", stage), stage_patch(check_stage, check), {check_stage}};
}

}  // namespace

BuildFiles Suspect::files_in(const WorkDir& work) const {
  const fs::path build = work.stage(stage) / "build";
  const FileExclusions spelling = FileExclusions::load(work.stage(stage) / "exclusions.txt");
  BuildFiles files;
  for (const auto& database : glob_files(build, "**/compile_commands.json", is_build_machinery)) {
    for (const auto& command : read_compile_commands(database.parent_path())) {
      if (is_within(command.object, build)) files[spelling.name_of(command.source)].push_back(command);
    }
  }
  return files;
}

const Tree& Suspect::input_of_bolt() const {
  const auto& own = tree_of(run, stage);
  return require_figure(run.records().at(own ? own->build_stage : definition().subjects().at(0)).outputs.tree,
                        "its binaries");
}

const Profile* Suspect::profile() const {
  for (const auto& input : run.graph().inputs_of(definition())) {
    const auto record = run.records().find(input);
    if (record != run.records().end() && record->second.outputs.profile) return &*record->second.outputs.profile;
  }
  return nullptr;
}

Json Suspect::excluding(const std::string& list, const Strings& names) const {
  // A list in a patch replaces the recipe's.
  Json all = keys()["exclude"][list];
  if (all.is_null()) all = Json::array();
  for (const auto& name : names) all.push(Rehearsal::literal(name));
  return setting("exclude", Json::object({{list, all}}));
}

Trial Suspect::trial(std::string label, const Json& patch) const {
  if (check.is_null()) return {std::move(label), patch, {stage}};
  return {std::move(label), combined(patch, check_of(stage, check).patch), {stage, check_stage}};
}

bool is_plain_build(const Session& run, const std::string& stage) {
  const auto& tree = tree_of(run, stage);
  return run.graph().at(stage).kind() == "build" && tree && !tree->instrumented &&
         (tree->lto.empty() || tree->lto == "off") && run.recipe().json()["stages"][stage]["profile"].is_null();
}

bool is_open_to_trials(const Session& run, const Finding& error) {
  if (!run.graph().has_stage(error.stage)) return false;
  const Stage& failed = run.graph().at(error.stage);
  if (is_tool_failure(error)) return has({"build", "bolt"}, failed.kind()) || trains_for_bolt(run, failed);
  if (!is_misbehaviour(error)) return false;
  if (failed.kind() == "bolt") return true;
  // Counters make a program slower, which is no fault.
  if (failed.kind() == "train" && error.limit_reached == Finding::Limit::time) return false;
  return !error.workload.empty() && has({"build", "train", "test", "benchmark", "tune", "install"}, failed.kind());
}

std::optional<Suspect> find_suspect(Session& run, const Finding& error, size_t rounds, Trials& trials) {
  const Stage& failed = run.graph().at(error.stage);
  const bool runs_bolt = failed.kind() == "bolt" || trains_for_bolt(run, failed);
  const Json check = error.workload.empty() ? Json() : check_for(run, failed, error);
  if (failed.kind() == "build")
    return Suspect{run, trials, failed.name(), check, check.is_null() ? plain_peer_of(run, failed.name()) : ""};
  if (check.is_null()) return Suspect{run, trials, failed.name()};

  const Strings candidates = candidates_for(run, failed, error);
  for (size_t round = 0; round < (runs_bolt ? 1 : rounds); ++round) {
    for (const auto& candidate : candidates) {
      const Trial trial = check_of(candidate, check);
      if (round == 0 ? !trials.fails(trial) : trials.perform(trial).verdict != TrialVerdict::fails) continue;
      if (!is_plain_build(run, candidate) || rounds > 1) trials.calibrate(trial);
      // If it fails only sometimes, an earlier stage may have passed by luck.
      std::string last_good = reference_of(failed, error);
      for (const auto& earlier : candidates) {
        if (earlier == candidate || trials.fails(check_of(earlier, check)))
          return Suspect{run, trials, earlier, check, last_good};
        last_good = earlier;
      }
    }
  }
  if (!runs_bolt) return std::nullopt;
  Suspect suspect{run, trials, failed.name(), {}, candidates.empty() ? "" : candidates.back()};
  if (rounds > 1) trials.calibrate(suspect.trial("", Json::object()));
  return suspect;
}

}  // namespace pgo
