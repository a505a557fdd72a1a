#include "driver/engine/planner.hpp"

#include "driver/engine/reuse.hpp"

namespace pgo {
namespace {

using Action = PlannedStage::Action;

std::string describe_toolchain(Session& session, const Stage& stage, const Toolchain* toolchain) {
  if (stage.tools().empty()) return "";
  if (const auto& builder = session.graph().toolchain_of(stage).built_by) return "built by " + builder->stage;
  return toolchain == nullptr ? "not found"
                              : fmt::format("LLVM {} in {}", toolchain->version(), toolchain->root().string());
}

// `changing` holds the earlier stages that will or may run. Their old records stand in for the new ones.
void decide(Session& session, const Stage& stage, const Context& context, const std::set<std::string>& changing,
            PlannedStage& planned) {
  Strings pending;
  bool comparable = context.toolchain != nullptr || stage.tools().empty();
  for (const auto& reference : session.graph().references(stage)) {
    if (reference.wants == Reference::Wants::order) continue;
    if (changing.contains(reference.stage)) add_once(pending, reference.stage);
    comparable = comparable && session.records().contains(reference.stage);
  }
  auto earlier = Record::load(session.work().record(stage.name()));
  std::optional<std::string> reason;
  if (comparable) comparable = findings_of([&] { reason = session.freshness(stage, context).reason; }).empty();
  if (!comparable && !earlier) reason = "first run";

  if (reason) {
    planned.reason = *reason;
  } else if (!pending.empty() || !comparable) {
    planned.action = Action::maybe;
    planned.reason = pending.empty() ? "its inputs cannot be read now"
                                     : fmt::format("if the result of {} changes", join(pending, " or "));
  } else {
    planned.action = Action::cached;
    planned.reason = "nothing changed";
  }
  if (earlier) session.records()[stage.name()] = std::move(*earlier);
}

}  // namespace

Plan make_plan(Session& session) {
  Plan plan{session.recipe().name(), session.recipe().description(), session.work().root()};
  plan.estimate = session.estimate();
  plan.findings = session.preflight();
  // A recipe can be read before its sources are fetched.
  for (auto& finding : plan.findings) {
    if (finding.is(codes::missing_input)) finding.severity = Severity::warning;
  }
  Progress silent;
  Runner unused({}, silent, session.options().jobs);
  std::unique_ptr<Reuse> reuse;
  findings_of([&] { reuse = std::make_unique<Reuse>(session, silent); });
  for (const auto& [directory, checkout] : session.recipe().checkouts())
    plan.fetches.push_back(fmt::format("{} at {}", checkout.url, checkout.revision));
  std::set<std::string> changing;
  for (const Stage* stage : session.graph().stages()) {
    PlannedStage planned{stage->name(), stage->kind()};
    for (const auto& reference : session.graph().references(*stage)) add_once(planned.after, reference.stage);
    const Toolchain* toolchain = nullptr;
    findings_of([&] { toolchain = session.toolchains().of(*stage, session.records()); });
    planned.toolchain = describe_toolchain(session, *stage, toolchain);
    const Context context = session.context_for(*stage, unused, toolchain);
    planned.description = stage->describe(context);
    if (reuse && (reuse->stands_in_for(*stage) || reuse->makes_needless(*stage))) {
      planned.action = Action::skip;
      planned.reason = "a stored profile is used, unless it proves stale";
    } else if (plan.stages.size() < session.selected().size()) {
      decide(session, *stage, context, changing, planned);
    } else {
      planned.action = Action::skip;
      planned.reason = "after --until";
    }
    if (planned.action != Action::cached) changing.insert(stage->name());
    plan.stages.push_back(std::move(planned));
  }
  return plan;
}

}  // namespace pgo
