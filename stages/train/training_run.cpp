#include "stages/train/training_run.hpp"

#include <algorithm>
#include <bit>

#include "driver/util/clock.hpp"
#include "driver/workload/binary_watch.hpp"
#include "driver/workload/notes.hpp"
#include "stages/train/foreign_code.hpp"

namespace pgo {
namespace {

constexpr uint64_t most_passes = 128;
// The files that reach code of their own are the odd ones, so later trainings get this many ordinary ones too.
constexpr size_t ordinary_files = 8;

}  // namespace

Outputs TrainingRun::run() {
  const Tree& subject = collector_.subject();
  const std::vector<Job> jobs = make_jobs(training_.bound, &subject, workspace_);
  BinaryWatch watch(training_.bound.others, subject, jobs);
  std::optional<ForeignCodeWatch> foreign_code;
  if (has_counters(training_.kind) && training_.kind != ProfileKind::gcc) foreign_code.emplace(subject, workspace_);
  run_passes(jobs, training_.budget);

  // Asked before anything else opens the binaries.
  append(outputs_.findings, watch.other_copies());
  std::set<std::string> ran;
  for (const auto& binary : subject.binaries) {
    if (watch.may_have_run(binary)) ran.insert(binary.target);
  }

  ran_a_binary_ = !ran.empty();
  if (foreign_code) append(outputs_.findings, foreign_code->finish());
  workspace_.runner.progress().activity("merging the profile");
  const ProfileData profile = collector_.finish();
  append(outputs_.findings, collector_.findings());
  throw_if_error(outputs_.findings);
  check_counts(profile.counts, ran.empty()
                                   ? error(codes::empty_profile,
                                           fmt::format("the workload \"{}\" never ran a binary of \"{}\"",
                                                       workload_.name, training_.tree_stage),
                                           how_to_name_the_binary)
                                   : error(codes::empty_profile, "the workload ran the program, but no counts arrived",
                                           collector_.advice_on_lost_counts()));
  name_untrained_binaries(ran);
  outputs_.statistics = collector_.statistics();
  Profile& kept = outputs_.profile.emplace(keep_profile(profile, workspace_));
  kept.parent = training_.tree.origin.profile.filename();
  kept.source_directory = training_.tree.compiled_source();
  kept.case_weights = weights_for_later_trainings();
  if (training_.is_balanced) kept.coverage.samples = count_without_balance();
  describe_contributions();
  return outputs_;
}

// The gates judge how much really ran.
uint64_t TrainingRun::count_without_balance() const {
  uint64_t sum = 0;
  for (const auto& [cases, count] : collector_.contributions())
    sum = saturating_sum(sum, count * workload_.cases[cases[0]].weight);
  return sum;
}

void TrainingRun::run_passes(const std::vector<Job>& jobs, double budget) {
  Progress& progress = workspace_.runner.progress();
  progress.activity("training");
  const Stopwatch clock;
  const WorkloadResult first = run_jobs(workload_, jobs, workspace_.runner, {}, &collector_);
  outputs_.findings = first.findings;
  cases_ = first.cases;
  processor_seconds_ = first.processor_time.total();
  const bool repeatable = std::ranges::all_of(workload_.cases, &Case::repeatable);
  for (; passes_ < most_passes; ++passes_) {
    // Asking the collector ends a recording, which takes a while. So it is asked only when the passes have doubled.
    if (std::has_single_bit(passes_) && !collector_.wants_more()) return;
    const double seconds_per_pass = clock.seconds() / static_cast<double>(passes_);
    if (clock.seconds() + seconds_per_pass > budget) return;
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

void TrainingRun::name_untrained_binaries(const std::set<std::string>& ran) {
  for (const auto& binary : collector_.subject().optimized()) {
    if (collector_.has_counts_of(binary)) continue;
    const bool loaded = ran.contains(binary.target);
    outputs_.findings.push_back(warning(
        codes::untrained_binary,
        fmt::format("{} {}, so it will not be optimized", binary.target,
                    loaded ? "ran, but left no counts" : "never ran in training"),
        loaded ? collector_.advice_on_lost_counts() : "Add a case that uses it, or leave it out of project.optimize."));
  }
}

std::map<std::string, uint64_t> TrainingRun::weights_for_later_trainings() const {
  const std::vector<Case>& cases = workload_.cases;
  const std::set<size_t> telling = collector_.telling_cases();
  std::map<std::string, uint64_t> weights;
  if (telling.empty() || cases.size() < 2) return weights;
  for (size_t i = 0; i < cases.size(); ++i) {
    if (!cases[i].is_of_a_corpus || telling.contains(i) || i % std::max<size_t>(1, cases.size() / ordinary_files) == 0)
      weights[cases[i].name] = collector_.weight_of(i);
  }
  return weights;
}

void TrainingRun::describe_contributions() {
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
  outputs_.findings.push_back(
      warning(codes::lost_counts, fmt::format("no counts came from {}", join_some(barren)),
              "That is fine for a case that only prepares files. Otherwise: " + collector_.advice_on_lost_counts()));
}

}  // namespace pgo
