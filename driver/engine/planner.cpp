#include "driver/engine/planner.hpp"

#include <tuple>

#include "driver/engine/preflight.hpp"
#include "driver/engine/reuse.hpp"

namespace pgo {
namespace {

using Action = PlannedStage::Action;

std::string describe_toolchain(Session& session, const Stage& stage, const Toolchain* toolchain) {
  if (stage.tools().empty()) return "";
  if (const auto& builder = session.graph().toolchain_of(stage).built_by) return "built by " + builder->stage;
  return toolchain == nullptr ? "not found" : fmt::format("{} in {}", toolchain->name(), toolchain->home().string());
}

// What is done with a stage, and why.
using Decision = std::pair<Action, std::string>;

// `changing` holds the earlier stages that will or may run. Their old records stand in for the new ones.
Decision decide_by_inputs(Session& session, const Stage& stage, const StageView& view,
                          const std::set<std::string>& changing) {
  Strings pending;
  bool comparable = view.toolchain != nullptr || stage.tools().empty();
  for (const auto& [name, outputs] : view.inputs) {
    if (session.race().is_out(name)) continue;
    if (changing.contains(name)) pending.push_back(name);
    comparable = comparable && outputs != nullptr;
  }
  auto earlier = Record::load(session.work().record(stage.name()));
  std::optional<std::string> reason;
  bool is_only_pending = false;
  const auto compare = [&] {
    const Freshness freshness = check_freshness(session, stage, view);
    reason = freshness.reason;
    is_only_pending = freshness.pending.has_value();
  };
  comparable = comparable && succeeds(compare);
  if (!comparable && !earlier) reason = "first run";

  if ((reason || !comparable) && !is_only_pending && session.race().set_aside_if_it_lost(stage))
    return {Action::skip, session.race().reason_to_skip(stage).value_or("")};
  if (earlier) session.records()[stage.name()] = std::move(*earlier);
  if (reason) return {Action::run, *reason};
  if (!pending.empty()) return {Action::maybe, fmt::format("if the result of {} changes", join(pending, " or "))};
  if (!comparable) return {Action::maybe, "its inputs cannot be read now"};
  return {Action::cached, "nothing changed"};
}

}  // namespace

Plan make_plan(Session& session) {
  Plan plan{session.recipe().name(), session.recipe().description(), session.work().root()};
  plan.estimate = session.estimate();
  RunObserver silent;
  plan.findings = preflight(session, *make_executor(session, silent));
  // A recipe can be read before its sources are fetched.
  for (auto& finding : plan.findings) {
    if (finding.is(codes::missing_input)) finding.severity = Severity::warning;
  }
  // Errors in reading the store or a toolchain are ignored here, since the checks above have reported them.
  std::unique_ptr<Reuse> reuse;
  succeeds([&] { reuse = std::make_unique<Reuse>(session, silent); });
  for (const auto& [directory, checkout] : session.recipe().checkouts())
    plan.fetches.push_back(fmt::format("{} at {}", checkout.url, checkout.revision));
  std::set<std::string> changing;
  const auto decide = [&](const Stage& stage, const StageView& view) -> Decision {
    if (const auto reason = session.race().reason_to_skip(stage)) return {Action::skip, *reason};
    if (reuse && (reuse->is_hit(stage) || reuse->is_pruned(stage)))
      return {Action::skip, "a stored profile is used, unless it proves stale"};
    if (plan.stages.size() >= session.selected().size()) return {Action::skip, "after --until"};
    return decide_by_inputs(session, stage, view, changing);
  };
  for (const Stage* stage : session.graph().stages()) {
    PlannedStage planned{stage->name(), stage->kind()};
    planned.after = session.graph().prerequisites_of(*stage);
    StageView view = session.recipe_view_of(*stage);
    succeeds([&] { view = session.view_of(*stage); });
    planned.toolchain = describe_toolchain(session, *stage, view.toolchain);
    // The kept record of an input may lack a binary that the recipe has come to name.
    if (!succeeds([&] { planned.description = stage->describe(view); }))
      planned.description = stage->describe(session.recipe_view_of(*stage));
    std::tie(planned.action, planned.reason) = decide(*stage, view);
    if (planned.action != Action::cached) changing.insert(stage->name());
    plan.stages.push_back(std::move(planned));
  }
  return plan;
}

}  // namespace pgo
