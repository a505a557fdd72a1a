#include "driver/engine/race.hpp"

#include <algorithm>

#include "driver/engine/session.hpp"

namespace pgo {
namespace {

constexpr int race_version = 1;

// Where the winner is kept. Another compiler or another workload may well have another winner.
Paths winner_files(Session& session) {
  const Json& recipe = session.recipe().json();
  std::string identity;
  for (const Stage* stage : session.graph().stages()) {
    if (!session.graph().is_candidate(*stage) || session.toolchains().why_unequipped(*stage)) continue;
    const Toolchain* toolchain = session.toolchains().of(*stage, {});
    identity +=
        stage->name() + recipe["stages"][stage->name()].dump() + (toolchain == nullptr ? "" : toolchain->name());
  }
  if (identity.empty()) return {};
  const std::string key = hash_text(identity + recipe["project"].dump() + recipe["workloads"].dump()).substr(0, 16);
  const fs::path name = fmt::format("races-v{}/{}.json", race_version, key);
  const Options& options = session.options();
  if (options.profile_store.empty() || options.profiles_pinned) return {session.work().shared() / name};
  return {session.work().shared() / name, options.profile_store / name};
}

bool is_a_failed_check(const Finding& finding) {
  return finding.is(codes::candidate_dropped) && finding.severity == Severity::warning && !finding.side.empty();
}

// Only a clear lead is worth building a second chain after every edit.
bool was_well_ahead(const std::string& stage, const std::string& winner, const Records& records) {
  constexpr double least_lead = 1.03;
  return std::ranges::any_of(records | std::views::values, [&](const Record& record) {
    const auto& measurement = record.outputs.measurement;
    const MeasuredSide* own = measurement ? measurement->find(stage) : nullptr;
    const MeasuredSide* other = measurement ? measurement->find(winner) : nullptr;
    return own != nullptr && other != nullptr && own->speedup.ratio > other->speedup.ratio * least_lead;
  });
}

// These say nothing about the candidate, and would stop any other as well.
bool concerns_the_run(const Finding& finding) {
  return finding.severity == Severity::error && (finding.is(codes::disk_full) || finding.is(codes::system_error) ||
                                                 finding.is(codes::interrupted) || finding.is(codes::job_failed));
}

}  // namespace

Race::Race(Session& session) : session_(session), files_(winner_files(session)) {
  if (!session.options().redo.empty()) return;
  for (const auto& file : files_) {
    const Json kept = load_json(file);
    if (winner_.empty() && kept["version"].integer() == race_version &&
        session.graph().has_stage(kept["winner"].text())) {
      winner_ = kept["winner"].text();
      faster_but_rejected_ = kept["faster_but_rejected"].texts();
    }
  }
}

std::optional<std::string> Race::reason_to_skip(const Stage& stage) {
  const std::string& name = stage.name();
  if (!session_.graph().is_candidate(stage)) return std::nullopt;
  if (session_.graph().is_spare(stage) && !is_asked_for(stage))
    reasons_.try_emplace(name, "not needed: no stage reads it");
  if (const auto lack = session_.toolchains().why_unequipped(stage)) reasons_.try_emplace(name, *lack);
  for (const auto& input : session_.graph().inputs_of(stage)) {
    if (!is_out(input) || stage.can_do_without(input)) continue;
    const bool has_only_lost = set_aside_.contains(input);
    if (reasons_.try_emplace(name, has_only_lost ? reasons_.at(input) : input + " is out").second && has_only_lost)
      set_aside_.insert(name);
  }
  return is_out(name) ? std::optional(reasons_.at(name)) : std::nullopt;
}

// The stage, and all that it cannot do without.
std::set<std::string> Race::chain_of(const std::string& stage) const {
  std::set<std::string> chain{stage};
  for (Strings open{stage}; !open.empty();) {
    const Stage& next = session_.graph().at(open.back());
    open.pop_back();
    for (const auto& earlier : session_.graph().prerequisites_of(next)) {
      if (!next.can_do_without(earlier) && chain.insert(earlier).second) open.push_back(earlier);
    }
  }
  return chain;
}

// Whoever stops the run at a candidate wants that one.
bool Race::is_asked_for(const Stage& stage) const {
  const Graph& graph = session_.graph();
  const std::string& last = session_.options().until;
  return !last.empty() && graph.is_candidate(graph.at(last)) && chain_of(last).contains(stage.name());
}

bool Race::set_aside_if_it_lost(const Stage& stage) {
  const Graph& graph = session_.graph();
  const auto needs_it = [&](const std::string& name) {
    return graph.has_stage(name) && chain_of(name).contains(stage.name());
  };
  if (winner_.empty() || !graph.is_candidate(stage) || !graph.is_candidate(graph.at(winner_)) || needs_it(winner_) ||
      std::ranges::any_of(faster_but_rejected_, needs_it) || is_asked_for(stage))
    return false;
  reasons_[stage.name()] = fmt::format("not needed: {} won an earlier run", winner_);
  set_aside_.insert(stage.name());
  return true;
}

std::optional<Finding> Race::drop_if_it_may(const Stage& stage, const Findings& findings) {
  const Finding* failure = first_error(findings);
  if (failure == nullptr || !session_.graph().is_candidate(stage) || is_asked_for(stage) ||
      std::ranges::any_of(findings, concerns_the_run))
    return std::nullopt;
  // A rival may lack a target that the recipe rightly names. With the project's own compiler, that is a mistake.
  if (failure->status == ExitStatus::bad_input && !session_.graph().toolchain_of(stage).is_rival) return std::nullopt;
  reasons_[stage.name()] = "dropped out: " + failure->code;
  return as_drop_out(*failure, stage.name());
}

bool Race::withdraw_if_it_would(const Stage& stage, const Outputs& outputs) {
  const auto reason = stage.reason_to_withdraw(outputs);
  if (!reason || !session_.graph().is_candidate(stage) || is_asked_for(stage)) return false;
  reasons_[stage.name()] = "not needed: " + *reason;
  return true;
}

bool Race::reopen_if_in_doubt(const std::string& installed) {
  if (winner_.empty()) return false;
  const auto has_failed = [&](const std::string& name) { return is_out(name) && !set_aside_.contains(name); };
  const bool is_in_doubt =
      installed.empty() ? std::ranges::any_of(chain_of(winner_), has_failed) : installed != winner_;
  if (!is_in_doubt) return false;
  winner_.clear();
  for (const auto& name : set_aside_) reasons_.erase(name);
  return !std::exchange(set_aside_, {}).empty();
}

void Race::drop_the_rejected(const Findings& findings) {
  for (const auto& finding : findings) {
    if (is_a_failed_check(finding)) reasons_[finding.side] = "dropped out: it failed a check";
  }
}

void Race::keep_winner(const std::string& stage, const Findings& findings) {
  Strings faster;
  for (const auto& finding : findings) {
    if (is_a_failed_check(finding) && was_well_ahead(finding.side, stage, session_.records()))
      faster.push_back(finding.side);
  }
  const Json kept = Json::object({{"version", race_version}, {"winner", stage}, {"faster_but_rejected", faster}});
  // A store may be read-only. The next run then only races again.
  for (const auto& file : files_) findings_of([&] { write_if_changed(file, kept.dump()); });
}

Finding as_drop_out(const Finding& error, const std::string& stage) {
  return error.as_evidence_for(
      warning(codes::candidate_dropped, fmt::format("{} drops out ({}): {}", stage, error.code, error.message),
              fmt::format("The run goes on without it. To look into it: pgo-driver run RECIPE --until {}", stage)));
}

}  // namespace pgo
