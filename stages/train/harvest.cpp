#include "stages/train/harvest.hpp"

#include <algorithm>
#include <bit>

#include "driver/util/clock.hpp"
#include "driver/workload/executor.hpp"
#include "stages/common/binary_watch.hpp"

namespace pgo {
namespace {

constexpr uint64_t most_passes = 128;

class Harvest {
 public:
  Harvest(const Training& training, Collector& collector)
      : training_(training), context_(training.context), workload_(training.workload), collector_(collector) {}

  Record run(double budget) {
    const Build& subject = collector_.subject();
    const std::vector<Job> jobs = make_jobs(workload_, context_.site(&subject), context_.runner);
    BinaryWatch watch(context_, subject, jobs);
    run_passes(jobs, budget);

    // Asked before anything else opens the binaries.
    append(record_.findings, watch.other_copies());
    std::set<std::string> ran;
    for (const auto& binary : subject.binaries) {
      if (watch.may_have_run(binary)) ran.insert(binary.target);
    }

    context_.runner.progress().activity("merging the profile");
    const Profile profile = collector_.finish();
    append(record_.findings, collector_.findings());
    throw_if_error(record_.findings);
    check_counts(profile.counts, ran.empty() ? error(codes::empty_profile,
                                                     fmt::format("the workload \"{}\" never ran a binary of \"{}\"",
                                                                 workload_.name, training_.build_stage),
                                                     how_to_name_the_binary)
                                             : error(codes::empty_profile,
                                                     "the workload ran the program, but no counts arrived", advice()));
    name_untrained_binaries(ran);
    record_.metrics = collector_.metrics();
    keep_profile(profile, context_, record_);
    describe_contributions();
    for (const char* spent : {"tree", "raw", "fdata", "scratch"}) remove_tree(context_.directory / spent);
    return record_;
  }

 private:
  std::string advice() const {
    if (std::string own = collector_.advice_on_lost_counts(); !own.empty()) return own;
    return training_.continuous ? "It must run the program's own code, and be able to write to the work directory."
                                : "A program that is killed, or leaves through _exit or exec, writes no counts. Add "
                                  "\"continuous\": true to this stage.";
  }

  void run_passes(const std::vector<Job>& jobs, double budget) {
    Progress& progress = context_.runner.progress();
    progress.activity("training");
    const Stopwatch clock;
    const WorkloadResult first = run_jobs(workload_, jobs, context_.runner, {}, &collector_);
    record_.findings = first.findings;
    cases_ = first.cases;
    const bool repeatable = std::ranges::all_of(workload_.cases, &Case::repeatable);
    // Asking ends a recording, which takes a while, so it is done only when the number of passes has doubled.
    for (; passes_ < most_passes && (!std::has_single_bit(passes_) || collector_.wants_more()); ++passes_) {
      if (clock.seconds() * static_cast<double>(passes_ + 1) > budget * static_cast<double>(passes_)) return;
      if (!repeatable) {
        progress.note(
            "more samples would help: if it is safe to run the workload again, set \"repeatable\": true on its cases");
        return;
      }
      if (passes_ == 1) progress.activity("repeating the workload for more samples");
      const WorkloadResult more = run_jobs(workload_, jobs, context_.runner, {.journal = false}, &collector_);
      for (size_t i = 0; i < cases_.size(); ++i)
        cases_[i] = {cases_[i].runs + more.cases[i].runs, cases_[i].seconds + more.cases[i].seconds};
    }
  }

  void name_untrained_binaries(const std::set<std::string>& ran) {
    for (const auto& binary : collector_.subject().optimized()) {
      if (collector_.has_counts_of(binary)) continue;
      const bool loaded = ran.contains(binary.target);
      record_.findings.push_back(
          warning(codes::untrained_binary,
                  fmt::format("{} {}, so it will not be optimized", binary.target,
                              loaded ? "ran, but left no counts" : "never ran in training"),
                  loaded ? advice() : "Add a case that uses it, or leave it out of project.optimize."));
    }
  }

  void describe_contributions() {
    const auto weight = [&](const std::vector<size_t>& cases) { return workload_.cases[cases[0]].weight; };
    double total = 0;
    std::set<size_t> fruitful;
    for (const auto& [cases, count] : collector_.contributions()) {
      total += static_cast<double>(count) * static_cast<double>(weight(cases));
      if (count > 0) fruitful.insert(cases.begin(), cases.end());
    }
    Strings barren;
    for (const auto& [cases, count] : collector_.contributions()) {
      Strings names;
      CaseResult sum;
      for (const size_t index : cases) {
        names.push_back(workload_.cases[index].name);
        sum = {sum.runs + cases_[index].runs, sum.seconds + cases_[index].seconds};
        if (!fruitful.contains(index)) barren.push_back(names.back());
      }
      record_.metrics.member("cases").push(
          Json::object({{"name", join_some(names)},
                        {"runs", sum.runs},
                        {"seconds", sum.seconds},
                        {"samples", count},
                        {"weight", weight(cases)},
                        {"share", static_cast<double>(count) * static_cast<double>(weight(cases)) / total}}));
    }
    if (barren.empty()) return;
    record_.findings.push_back(warning(codes::lost_counts, fmt::format("no counts came from {}", join_some(barren)),
                                       "That is fine for a case that only prepares files. Otherwise: " + advice()));
  }

  const Training& training_;
  const Context& context_;
  const Workload& workload_;
  Collector& collector_;
  Record record_;
  std::vector<CaseResult> cases_;
  uint64_t passes_ = 1;
};

}  // namespace

Record harvest(const Training& training, Collector& collector, double budget) {
  return Harvest(training, collector).run(budget);
}

}  // namespace pgo
