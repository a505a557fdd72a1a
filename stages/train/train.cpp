#include "stages/train/train.hpp"

#include <algorithm>
#include <bit>

#include "driver/profile/conversion.hpp"
#include "driver/tools/sampler.hpp"
#include "driver/util/clock.hpp"
#include "driver/workload/binary_watch.hpp"
#include "driver/workload/job_runner.hpp"
#include "driver/workload/notes.hpp"
#include "stages/train/foreign_code.hpp"

namespace pgo {
namespace {

// Losing less than this share of the counts does not change what is hot.
constexpr double tolerable_loss = 0.02;
constexpr uint64_t most_passes = 128;
// The files that reach code of their own are the odd ones, so later trainings get this many ordinary ones too.
constexpr size_t ordinary_files = 8;

// One try at a training: runs the workload under a collector, and checks what arrived.
class TrainingRun {
 public:
  TrainingRun(const TrainingRequest& training, const Workspace& workspace, Collector& collector)
      : training_(training), workspace_(workspace), workload_(training.bound.workload), collector_(collector) {}

  Outputs run() {
    const Tree& subject = collector_.subject();
    const std::vector<Job> jobs = make_jobs(training_.bound, &subject, workspace_);
    BinaryWatch watch(training_.bound.others, subject, jobs);
    std::optional<ForeignCodeWatch> foreign_code;
    if (has_counters(training_.kind) && training_.kind != ProfileKind::gcc) foreign_code.emplace(subject, workspace_);
    run_passes(jobs);

    // Asked before anything else opens the binaries.
    append(outputs_.findings, watch.other_copies());
    for (const auto& binary : subject.binaries) {
      if (watch.may_have_run(binary)) ran_.insert(binary.target);
    }

    if (foreign_code) append(outputs_.findings, foreign_code->finish());
    workspace_.runner.progress().activity("merging the profile");
    const ProfileData profile = collector_.finish();
    append(outputs_.findings, collector_.findings());
    throw_if_error(outputs_.findings);
    check_counts(profile.counts, ran_.empty() ? error(codes::empty_profile,
                                                      fmt::format("the workload \"{}\" never ran a binary of \"{}\"",
                                                                  workload_.name, training_.tree_stage),
                                                      how_to_name_the_binary)
                                              : error(codes::empty_profile,
                                                      "the workload ran the program, but no counts arrived", advice_));
    name_untrained_binaries();
    outputs_.statistics = collector_.statistics();
    Profile& kept = outputs_.profile.emplace(keep_profile(profile, workspace_));
    kept.parent = training_.tree.origin.profile.filename();
    kept.source_directory = training_.tree.compiled_source();
    kept.case_weights = weights_for_later_trainings();
    if (training_.is_balanced) kept.coverage.samples = count_without_balance();
    describe_contributions();
    return outputs_;
  }

  // These hold once the workload has run, even if `run` then threw.
  bool ran_a_binary() const { return !ran_.empty(); }
  double processor_seconds() const { return processor_seconds_; }

 private:
  // The gates judge how much really ran.
  uint64_t count_without_balance() const {
    uint64_t sum = 0;
    for (const auto& [cases, count] : collector_.contributions())
      sum = saturating_sum(sum, count * workload_.cases[cases[0]].weight);
    return sum;
  }

  void run_passes(const std::vector<Job>& jobs) {
    Progress& progress = workspace_.runner.progress();
    progress.activity("training");
    const Stopwatch clock;
    const WorkloadResult first = run_jobs(workload_, jobs, workspace_.runner, {}, &collector_);
    outputs_.findings = first.findings;
    cases_ = first.cases;
    processor_seconds_ = first.processor_time.total();
    const bool repeatable = std::ranges::all_of(workload_.cases, &Case::repeatable);
    for (uint64_t passes = 1; passes < most_passes; ++passes) {
      // Asking the collector ends a recording, which takes a while. So it is asked only when the passes have doubled.
      if (std::has_single_bit(passes) && !collector_.wants_more()) return;
      const double seconds_per_pass = clock.seconds() / static_cast<double>(passes);
      if (clock.seconds() + seconds_per_pass > training_.budget) return;
      if (!repeatable) {
        progress.note(
            "more samples would help: if it is safe to run the workload again, set \"repeatable\": true on its cases");
        return;
      }
      // Each pass counts its jobs from the start, so its estimate of the time left must start over too.
      progress.activity("repeating the workload for more samples");
      const WorkloadResult more = run_jobs(workload_, jobs, workspace_.runner, {.journal = false}, &collector_);
      for (size_t i = 0; i < cases_.size(); ++i)
        cases_[i] = {cases_[i].runs + more.cases[i].runs, cases_[i].seconds + more.cases[i].seconds};
    }
  }

  void name_untrained_binaries() {
    for (const auto& binary : collector_.subject().optimized()) {
      if (collector_.has_counts_of(binary)) continue;
      const bool loaded = ran_.contains(binary.target);
      outputs_.findings.push_back(
          warning(codes::untrained_binary,
                  fmt::format("{} {}, so it will not be optimized", binary.target,
                              loaded ? "ran, but left no counts" : "never ran in training"),
                  loaded ? advice_ : "Add a case that uses it, or leave it out of project.optimize."));
    }
  }

  std::map<std::string, uint64_t> weights_for_later_trainings() const {
    const std::vector<Case>& cases = workload_.cases;
    const std::set<size_t> telling = collector_.telling_cases();
    std::map<std::string, uint64_t> weights;
    if (telling.empty() || cases.size() < 2) return weights;
    for (size_t i = 0; i < cases.size(); ++i) {
      if (!cases[i].is_of_a_corpus || telling.contains(i) ||
          i % std::max<size_t>(1, cases.size() / ordinary_files) == 0)
        weights[cases[i].name] = collector_.weight_of(i);
    }
    return weights;
  }

  void describe_contributions() {
    const std::set<size_t> telling = collector_.telling_cases();
    const auto weighted = [&](const std::vector<size_t>& cases, uint64_t count) {
      return static_cast<double>(count) * static_cast<double>(collector_.weight_of(cases[0]));
    };
    double total = 0;
    std::set<size_t> fruitful;
    for (const auto& [cases, count] : collector_.contributions()) {
      total += weighted(cases, count);
      if (count > 0) fruitful.insert(cases.begin(), cases.end());
    }
    std::map<std::string, double> seconds;
    for (const size_t index : fruitful)
      seconds[workload_.cases[index].name] = cases_[index].seconds / static_cast<double>(cases_[index].runs);
    WorkloadNotes(workspace_.shared, workload_).set_seconds(seconds);

    Strings barren;
    for (const auto& [cases, count] : collector_.contributions()) {
      Strings names;
      CaseResult sum;
      for (const size_t index : cases) {
        names.push_back(workload_.cases[index].name);
        sum = {sum.runs + cases_[index].runs, sum.seconds + cases_[index].seconds};
        if (!fruitful.contains(index)) barren.push_back(names.back());
      }
      Json& entry = outputs_.statistics.member("cases").push(Json::object({{"name", join_some(names)},
                                                                           {"runs", sum.runs},
                                                                           {"seconds", sum.seconds},
                                                                           {"samples", count},
                                                                           {"weight", collector_.weight_of(cases[0])},
                                                                           {"share", weighted(cases, count) / total}}));
      if (!telling.empty()) entry.set("adds_code", telling.contains(cases[0]));
    }
    if (barren.empty()) return;
    outputs_.findings.push_back(warning(codes::lost_counts, fmt::format("no counts came from {}", join_some(barren)),
                                        "That is fine for a case that only prepares files. Otherwise: " + advice_));
  }

  const TrainingRequest& training_;
  const Workspace& workspace_;
  const Workload& workload_;
  Collector& collector_;
  const std::string advice_ = collector_.advice_on_lost_counts();
  Outputs outputs_;
  std::vector<CaseResult> cases_;
  std::set<std::string> ran_;
  double processor_seconds_ = 0;
};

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
