// The `train` stage: runs a workload on a build, and makes a profile of it.
#include <algorithm>

#include "driver/engine/graph.hpp"
#include "driver/engine/rehearsal.hpp"
#include "driver/tools/bolt.hpp"
#include "driver/workload/executor.hpp"
#include "driver/workload/inputs.hpp"
#include "stages/common/binary_watch.hpp"
#include "stages/common/smoke_test.hpp"
#include "stages/kinds.hpp"
#include "stages/train/collector.hpp"

namespace pgo {
namespace {

constexpr const char* use_continuous_mode =
    "A program that is killed, or leaves through _exit or exec, writes no counts. Add \"continuous\": true to this stage.";

class TrainStage : public Stage {
 public:
  TrainStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        workload_(read_stage_workload(fields)),
        purpose_(fields.choice("for", {"pgo", "bolt"}).value_or("pgo")),
        continuous_(fields.boolean("continuous").value_or(false) || workload_.has_server()),
        flags_(fields.texts("flags")),
        gates_(fields) {
    fields.require("of", "Name the build to train.");
    of_ = read_subject(fields, "of").value_or(Reference{});
    fields.choice("method", {"auto", "instrument"});
    if (!flags_.empty() && !for_bolt()) fields.complain("flags", "are for BOLT's instrumentation", "Compiler flags go on the build stage.");
    offers_.profile = for_bolt() ? ProfileKind::bolt : ProfileKind::ir;
    offers_.workload = &workload_;
  }

  void connect(Graph& graph) override {
    upstream_ = graph.find(of_.stage);
    if (upstream_ == nullptr) return;
    const Offers& build = upstream_->offers();
    const auto refuse = [&](std::string_view problem, std::string fix) {
      graph.complain({of_.where.complaint(fmt::format("\"{}\" {}", of_.stage, problem), std::move(fix))});
    };
    if (build.rewritten || build.installed) refuse("is not a build, and cannot be trained", "Name the build that it was made from.");
    else if (for_bolt() && build.instrumented) refuse("is instrumented, and BOLT would optimize its counters", "Name the build that will be delivered.");
    else if (!for_bolt() && !build.instrumented) refuse("is not instrumented, so it writes no profile", R"(Add "instrument": "ir" to it, or say what this stage is "for".)");
    graph.complain(check_profile_variable(workload_, continuous_));

    if (workload_.has_ctest()) need(Need::test_programs, name());
    if (for_bolt()) {
      need(Need::relocations, name());
      need(Need::bolt_runtime, name());
      return;
    }
    offers_.profile = build.instrumented.value_or(ProfileKind::ir);
    need(Need::build_id, name());
    if (continuous_) need(Need::continuous, name());
    if (continuous_ && offers_.profile != ProfileKind::frontend) need(Need::no_value_profiles, name());
  }

  Strings tools() const override {
    Strings parts = for_bolt() ? Strings{"llvm-bolt", bolt_runtime} : Strings{"llvm-profdata"};
    append(parts, workload_tools(&workload_));
    return parts;
  }

  Findings preflight(const Recipe& recipe) const override { return check_workload(workload_, recipe); }

  void rehearse(Rehearsal& rehearsal) const override {
    if (!for_bolt() && !rehearsal.find(upstream_)) return;
    Json stage = Json::object({{"kind", "train"}, {"of", rehearsal.build_for(upstream_)}, {"for", purpose_}, {"workload", Rehearsal::workload}, {"continuous", continuous_}});
    for (const auto& flag : flags_) stage.member("flags").push(Rehearsal::literal(flag));
    rehearsal.add(name(), stage);
  }

  Description describe(const Context& context) const override {
    Description description{fmt::format("train {} for {}{}", of_.stage, for_bolt() ? "BOLT" : "PGO", continuous_ ? ", in continuous mode" : ""),
                            describe_cases(workload_), {}};
    if (for_bolt()) {
      description.flags.push_back({bolt::instrumentation_flags(context.directory / "fdata/TARGET/counts", continuous_),
                                   InjectedFlag::Step::tool, continuous_ ? "counts that survive a kill" : "a profile from each process"});
    }
    if (!flags_.empty()) description.flags.push_back({flags_, InjectedFlag::Step::tool, "from the recipe"});
    return description;
  }

  void fingerprint(const Context& context, Fingerprint& fingerprint) const override {
    fingerprint.add("the stage's settings", Json::object({{"for", purpose_}, {"continuous", continuous_}, {"flags", flags_}}).dump());
    context.add_workload(fingerprint, workload_, &context.build_of(of_.stage));
  }

  Record run(const Context& context) const override {
    const std::unique_ptr<Collector> collector = make_collector(context);
    const Build& subject = collector->subject();
    const std::vector<Job> jobs = make_jobs(workload_, context.site(&subject), context.runner);
    context.runner.progress().activity("training");
    BinaryWatch watch(context, subject, jobs);
    const WorkloadResult result = run_jobs(workload_, jobs, context.runner, {}, collector.get());

    // Asked before anything else opens the binaries.
    Record record;
    record.findings = watch.other_copies();
    const bool ran_any = watch.may_have_run_any();
    std::set<std::string> ran;
    for (const auto& binary : subject.binaries) {
      if (watch.may_have_run(binary)) ran.insert(binary.target);
    }

    context.runner.progress().activity("merging the profile");
    const Profile profile = collector->finish();
    append(record.findings, result.findings);
    append(record.findings, collector->findings());
    throw_if_error(record.findings);
    check_counts(profile.counts,
                 ran_any ? error(codes::empty_profile, "the workload ran the program, but no counts arrived",
                                 continuous_ ? "It must run the program's own code, and be able to write to the work directory." : use_continuous_mode)
                         : error(codes::empty_profile, fmt::format("the workload \"{}\" never ran a binary of \"{}\"", workload_.name, of_.stage),
                                 how_to_name_the_binary));
    for (const auto& binary : subject.optimized()) {
      if (collector->has_counts_of(binary)) continue;
      const bool loaded = ran.contains(binary.target);
      record.findings.push_back(warning(codes::untrained_binary,
                                        fmt::format("{} {}, so it will not be optimized", binary.target, loaded ? "ran, but left no counts" : "never ran in training"),
                                        loaded ? use_continuous_mode : "Add a case that uses it, or leave it out of project.optimize."));
    }
    keep_profile(profile, context, record);
    describe_contributions(collector->contributions(), result, record);
    for (const char* spent : {"tree", "raw", "fdata", "scratch"}) remove_tree(context.directory / spent);
    return record;
  }

  Findings judge(const Record& record) const override {
    return gates_.judge(record.metrics, [&] { return kept_counts(record); });
  }

 private:
  bool for_bolt() const { return purpose_ == "bolt"; }

  std::unique_ptr<Collector> make_collector(const Context& context) const {
    const Training training{context, workload_, of_.stage, continuous_};
    if (for_bolt()) return collect_bolt_counters(training, flags_);
    const Stage* first_training = upstream_->upstream();
    return collect_counters(training, offers_.profile.value_or(ProfileKind::ir),
                            first_training != nullptr ? context.records.at(first_training->name()).profile : fs::path());
  }

  void describe_contributions(std::vector<Contribution> contributions, const WorkloadResult& result, Record& record) const {
    std::ranges::sort(contributions, {}, &Contribution::cases);
    const auto weighted = [&](const Contribution& part) { return static_cast<double>(part.count) * static_cast<double>(workload_.cases[part.cases[0]].weight); };
    double total = 0;
    std::set<size_t> fruitful;
    for (const auto& part : contributions) {
      total += weighted(part);
      if (part.count > 0) fruitful.insert(part.cases.begin(), part.cases.end());
    }
    Strings barren;
    for (const auto& part : contributions) {
      Strings names;
      CaseResult sum;
      for (const size_t index : part.cases) {
        names.push_back(workload_.cases[index].name);
        sum = {sum.runs + result.cases[index].runs, sum.seconds + result.cases[index].seconds};
        if (!fruitful.contains(index)) barren.push_back(names.back());
      }
      record.metrics.member("cases").push(Json::object({{"name", join_some(names)}, {"runs", sum.runs}, {"seconds", sum.seconds}, {"samples", part.count},
                                                        {"weight", workload_.cases[part.cases[0]].weight}, {"share", weighted(part) / total}}));
    }
    if (barren.empty()) return;
    record.findings.push_back(warning(codes::lost_counts, fmt::format("no counts came from {}", join_some(barren)),
                                      fmt::format("That is fine for a case that only prepares files. Otherwise: {}",
                                                  continuous_ ? how_to_name_the_binary : use_continuous_mode)));
  }

  Reference of_;
  Workload workload_;
  std::string purpose_;
  bool continuous_;
  Strings flags_;
  CoverageGates gates_;
};

}  // namespace

std::unique_ptr<Stage> make_train_stage(const std::string& name, const Fields& fields) { return std::make_unique<TrainStage>(name, fields); }

}  // namespace pgo
