#include "stages/train/train.hpp"

#include "driver/profile/conversion.hpp"
#include "driver/tools/sampler.hpp"
#include "driver/workload/notes.hpp"
#include "stages/train/training_run.hpp"

namespace pgo {
namespace {

// Losing less than this share of the counts does not change what is hot.
constexpr double tolerable_loss = 0.02;

struct Attempt {
  TrainingRequest request;
  Outputs outputs = {};
  Findings failure = {};
  std::optional<Trouble> trouble = {};
  double lost_share = 0;
};

std::unique_ptr<Collector> make_collector(const TrainingRequest& request, const Workspace& workspace) {
  if (request.method != Method::instrument) return collect_samples(request, workspace);
  if (request.kind == ProfileKind::gcc) return collect_gcc_counters(request, workspace);
  return request.kind == ProfileKind::bolt ? collect_bolt_counters(request, workspace)
                                           : collect_counters(request, workspace);
}

Attempt attempt(const TrainingRequest& request, const Workspace& workspace) {
  Attempt result{request};
  remove_tree(collecting_directory(workspace));
  std::unique_ptr<Collector> collector;
  result.failure = findings_of([&] { collector = make_collector(request, workspace); });
  if (!collector) {
    const Finding& cause = result.failure.at(0);
    if (request.kind == ProfileKind::bolt && request.method == Method::instrument &&
        (cause.is(codes::tool_failed) || cause.is(codes::tool_crashed)))
      result.trouble = {"BOLT cannot instrument the program: " + cause.message, false};
    return result;
  }
  TrainingRun run(request, workspace, *collector);
  result.failure = findings_of([&] { result.outputs = run.run(); });
  const bool may_be_ours = std::ranges::any_of(result.failure, [&](const Finding& each) {
    return each.is(codes::workload_failed) || each.is(codes::corrupt_profile) ||
           (each.is(codes::empty_profile) && run.ran_a_binary());
  });
  if (result.failure.empty() || may_be_ours) result.trouble = collector->trouble(may_be_ours);
  if (!result.trouble || !result.failure.empty() || result.trouble->lost_seconds == 0) return result;
  result.lost_share = std::min(1.0, result.trouble->lost_seconds / run.processor_seconds());
  if (result.lost_share < tolerable_loss) result.trouble.reset();
  return result;
}

// The next way of collecting, if there is one that the trouble does not rule out.
std::optional<TrainingRequest> alternative_to(const Attempt& last) {
  if (!last.trouble) return std::nullopt;
  TrainingRequest next = last.request;
  if (!next.continuous && last.trouble->continuous_may_help)
    next.continuous = true;
  else if (next.may_sample && sampler::problem().empty())
    next.method = Method::steps;
  else
    return std::nullopt;
  return next;
}

// Under BOLT a program that forks needs continuous mode, so an ordinary first attempt would be wasted.
std::optional<Attempt> attempt_for_known_forks(TrainingRequest request, const Workspace& workspace) {
  if (request.kind != ProfileKind::bolt || request.method != Method::instrument || request.continuous ||
      !WorkloadNotes(workspace.shared, request.bound.workload).forks())
    return std::nullopt;
  request.continuous = true;
  return attempt(request, workspace);
}

std::string name_of(const TrainingRequest& request) {
  if (request.method != Method::instrument) return fmt::format("the method \"{}\"", to_string(request.method));
  return request.kind == ProfileKind::bolt ? "continuous mode"
                                           : "the write at exit turned off, which loses the value profiles";
}

}  // namespace

Outputs train(const TrainingRequest& request, const Workspace& workspace) {
  const std::optional<Attempt> early = attempt_for_known_forks(request, workspace);
  const bool early_is_clean = early && early->failure.empty() && !early->trouble;
  Attempt best = early_is_clean ? *early : attempt(request, workspace);
  std::string reason = early_is_clean ? forks_need_continuous_mode : "";
  for (Attempt last = best; const auto next = alternative_to(last);) {
    const std::string why = last.trouble.value_or(Trouble{}).what;
    if (early && next->method == Method::instrument) {
      last = *early;
    } else {
      workspace.runner.progress().note(fmt::format("{}; training again with {}", why, name_of(*next)));
      last = attempt(*next, workspace);
    }
    // If the workload fails without instrumentation too, that failure is the one to show.
    if (!last.failure.empty() && (best.failure.empty() || !last.failure[0].is(codes::workload_failed))) continue;
    best = last;
    reason = why;
  }
  throw_if_error(best.failure);
  remove_tree(collecting_directory(workspace));

  Outputs& outputs = best.outputs;
  if (best.request.method != request.method) {
    outputs.findings.push_back(note(codes::method_changed,
                                    fmt::format("{}, so {} was used", reason, name_of(best.request)),
                                    R"(To skip the first try, set "method": "steps" on this stage.)"));
  }
  if (best.trouble && best.lost_share > 0) {
    outputs.findings.push_back(
        warning(codes::lost_counts,
                fmt::format("the counts of {} of the processor time may be lost: {}", format_percent(best.lost_share),
                            best.trouble->what),
                request.kind == ProfileKind::bolt
                    ? R"(Set "method": "steps" on this stage, which needs nothing of the program.)"
                    : "Each process must be able to write to the work directory when it starts. Look for a container, "
                      "a chroot or a sandbox around it."));
  }
  if (request.method == Method::samples)
    outputs.findings.push_back(
        addresses_only(request.kind, request.kind == ProfileKind::bolt ? Severity::warning : Severity::note));
  outputs.statistics.set("method", to_string(best.request.method));
  if (best.request.continuous) outputs.statistics.set("continuous", true);
  if (!reason.empty()) outputs.statistics.set("method_reason", reason);
  return std::move(outputs);
}

}  // namespace pgo
