// The `train` stage: runs a workload on a build, and makes a profile of it.
#include "driver/engine/graph.hpp"
#include "driver/engine/rehearsal.hpp"
#include "driver/tools/bolt.hpp"
#include "driver/tools/converters.hpp"
#include "driver/util/machine.hpp"
#include "driver/workload/inputs.hpp"
#include "stages/common/conversion.hpp"
#include "stages/common/gates.hpp"
#include "stages/common/intake.hpp"
#include "stages/common/smoke_test.hpp"
#include "stages/kinds.hpp"
#include "stages/train/harvest.hpp"

namespace pgo {
namespace {

constexpr double default_budget = 300;
// Work directories and profile stores have this for a budget that is not set. With another, they would all train again.
constexpr double unset_budget_in_keys = 120;
constexpr double rehearsal_budget = 0.3;

std::string lack_of_memory(const Build& build) {
  for (const auto& binary : build.optimized()) {
    const uint64_t needed = bolt::estimate(bolt::Task::instrument, binary.file).memory;
    if (needed <= usable_memory()) continue;
    return fmt::format("instrumenting {} would take about {}, and this machine has {}", binary.target,
                       format_bytes(needed), format_bytes(usable_memory()));
  }
  return "";
}

class TrainStage : public Stage {
 public:
  TrainStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        workload_(read_stage_workload(fields)),
        kind_(read_purpose(fields)),
        method_(method_named(fields.choice("method", method_names()).value_or("auto"))),
        converter_(read_converter(fields, kind_ == ProfileKind::sample)),
        budget_(fields.number("budget", 0, 1e6)),
        overhead_(fields.number("overhead", 0.001, 100).value_or(1)),
        continuous_(fields.boolean("continuous").value_or(false) || workload_.has_server()),
        flags_(fields.texts("flags")),
        gates_(fields) {
    fields.require("of", "Name the build to train.");
    of_ = read_subject(fields, "of").value_or(Reference{});
    if (method_ == Method::automatic && (for_pgo() || (for_bolt() && !flags_.empty()))) method_ = Method::instrument;
    if (for_pgo() && method_ != Method::instrument) {
      fields.complain("method", "samples cannot make an instrumented profile",
                      R"(Add "for": "autofdo", and train a build that is not instrumented.)");
    } else if (kind_ == ProfileKind::sample && method_ == Method::instrument) {
      fields.complain("method", "AutoFDO is made from samples",
                      R"(Choose auto, branches, steps or samples; or write "for": "pgo".)");
    }
    if (!flags_.empty() && !(for_bolt() && may_instrument())) {
      fields.complain("flags", "are for BOLT's instrumentation", "Compiler flags go on the build stage.");
    }
    offers_.profile = kind_;
    offers_.workload = runs_ = &workload_;
  }

  void connect(Graph& graph) override {
    upstream_ = graph.find(of_.stage);
    if (upstream_ == nullptr) return;
    const Offers& build = upstream_->offers();
    if (build.emulated && for_bolt() && method_ == Method::automatic) method_ = Method::instrument;
    if (const auto problem = objection_to(build)) graph.complain({*problem});
    graph.complain(check_profile_variable(workload_, continuous_));

    if (workload_.has_ctest()) need(Need::test_programs, name());
    if (!for_bolt() || method_ != Method::instrument) need(Need::build_id, name());
    if (for_bolt()) {
      need(Need::relocations, name());
      if (may_instrument()) need(Need::bolt_runtime, name());
    } else if (!for_pgo()) {
      need(Need::line_tables, name());
      if (converter_ == google_converter) need(Need::dwarf_4, name());
    } else {
      offers_.profile = kind_ = build.instrumented.value_or(ProfileKind::ir);
      if (continuous_) need(Need::continuous, name());
      if (continuous_ && kind_ != ProfileKind::frontend) need(Need::no_value_profiles, name());
    }
  }

  Strings tools() const override {
    Strings parts = converter_tools(kind_, converter_);
    if (for_bolt() && may_instrument() && upstream_->offers().bolt_runtime.empty()) parts.emplace_back(bolt_runtime);
    append(parts, workload_tools(&workload_));
    return parts;
  }

  Findings preflight(const Recipe& recipe) const override { return check_workload(workload_, recipe); }

  Findings check_machine() const override {
    if (may_instrument()) return {};
    Findings findings = check_converter(converter_);
    append(findings, findings_of([&] { choose_method(method_, kind_, Obstacles::here(kind_)); }));
    return findings;
  }

  void rehearse(Rehearsal& rehearsal) const override {
    if (for_pgo() && !rehearsal.find(upstream_)) return;
    Json stage = Json::object({{"kind", "train"},
                               {"of", rehearsal.build_for(upstream_)},
                               {"for", purpose_of(kind_)},
                               {"method", to_string(method_)},
                               {"workload", Rehearsal::workload},
                               {"continuous", continuous_},
                               {"budget", rehearsal_budget},
                               {"gates", Json::object({{"min_samples", false}})}});
    if (kind_ == ProfileKind::sample) stage.set("converter", converter_);
    for (const auto& flag : flags_) stage.member("flags").push(Rehearsal::literal(flag));
    rehearsal.add(name(), stage);
  }

  Description describe(const Context& context) const override {
    const char* purpose = for_bolt() ? "BOLT" : "AutoFDO";
    Description description{fmt::format("train {} for {}{}", of_.stage, for_pgo() ? "PGO" : purpose,
                                        continuous_ && may_instrument() ? ", in continuous mode" : ""),
                            describe_cases(workload_),
                            {}};
    if (method_ == Method::automatic) {
      description.details.emplace_back(
          for_bolt() ? "method: branches if the machine has them, else instrument if that fits in memory, else steps"
                     : "method: branches if the machine has them, else steps");
    } else if (!for_pgo()) {
      description.details.push_back(fmt::format("method: {}", to_string(method_)));
    }
    if (for_bolt() && may_instrument()) {
      description.flags.push_back({bolt::instrumentation_flags(context.directory / "fdata/TARGET/counts", continuous_),
                                   InjectedFlag::Step::tool,
                                   continuous_ ? "counts that survive a kill" : "a profile from each process"});
    }
    if (!flags_.empty()) description.flags.push_back({flags_, InjectedFlag::Step::tool, "from the recipe"});
    return description;
  }

  void fingerprint(const Context& context, Fingerprint& fingerprint) const override {
    fingerprint.add("the stage's settings", settings().dump());
    context.add_workload(fingerprint, workload_, &context.build_of(of_.stage));
  }

  std::string lasting_identity(const Context& context) const override {
    return fmt::format("{} {} {} {}", to_string(kind_), settings().dump(), upstream_->lasting_identity(context),
                       context.lasting_identity(workload_));
  }

  Record run(const Context& context) const override {
    Obstacles obstacles = Obstacles::here(kind_);
    obstacles.instrument = [&] { return lack_of_memory(context.build_of(of_.stage)); };
    const Choice choice = choose_method(method_, kind_, obstacles);
    if (method_ == Method::automatic)
      context.runner.progress().note(
          fmt::format("{}: method \"{}\": {}", name(), to_string(choice.method), choice.reason));

    const Training training{context, workload_, of_.stage, continuous_};
    Record record = harvest(training, *make_collector(training, choice.method), budget_.value_or(default_budget));
    record.metrics.set("method", to_string(choice.method));
    if (method_ == Method::automatic) record.metrics.set("method_reason", choice.reason);
    if (choice.method == Method::samples)
      record.findings.push_back(addresses_only(kind_, for_bolt() ? Severity::warning : Severity::note));
    return record;
  }

  Findings judge(const Record& record) const override {
    return gates_.judge(record.metrics, [&] { return kept_counts(record); });
  }

 private:
  bool for_pgo() const { return has_counters(kind_); }
  bool for_bolt() const { return kind_ == ProfileKind::bolt; }
  bool may_instrument() const { return method_ == Method::instrument || (for_bolt() && method_ == Method::automatic); }

  Json settings() const {
    return Json::object({{"for", purpose_of(kind_)},
                         {"method", to_string(method_)},
                         {"converter", converter_},
                         {"budget", budget_.value_or(unset_budget_in_keys)},
                         {"overhead", overhead_},
                         {"continuous", continuous_},
                         {"flags", flags_}});
  }

  std::optional<Finding> objection_to(const Offers& build) const {
    const auto refuse = [&](std::string_view problem, std::string fix) {
      return of_.where.complaint(fmt::format("\"{}\" {}", of_.stage, problem), std::move(fix));
    };
    if (build.rewritten || build.installed)
      return refuse("is not a build, and cannot be trained", "Name the build that it was made from.");
    if (for_bolt() && build.instrumented)
      return refuse("is instrumented, and BOLT would optimize its counters", "Name the build that will be delivered.");
    if (!for_pgo() && build.instrumented)
      return refuse("is instrumented, so its samples would describe its counters",
                    "Sample a plain build: AutoFDO needs no instrumentation.");
    if (for_pgo() && !build.instrumented) {
      return refuse("is not instrumented, so it writes no profile",
                    R"(Add "instrument": "ir" to it, or say what this stage is "for".)");
    }
    if (!build.emulated || may_instrument()) return std::nullopt;
    return refuse("runs under an emulator, so samples would be of the emulator",
                  "Train with instrumentation, or import a recording from the real machine.");
  }

  std::unique_ptr<Collector> make_collector(const Training& training, Method method) const {
    if (method != Method::instrument) return collect_samples(training, {method, kind_, converter_, overhead_});
    if (for_bolt()) return collect_bolt_counters(training, flags_, upstream_->offers().bolt_runtime);
    const Stage* first_training = upstream_->upstream();
    return collect_counters(
        training, kind_,
        first_training != nullptr ? training.context.records.at(first_training->name()).profile : fs::path());
  }

  Reference of_;
  Workload workload_;
  ProfileKind kind_;
  Method method_;
  std::string converter_;
  std::optional<double> budget_;
  double overhead_;
  bool continuous_;
  Strings flags_;
  CoverageGates gates_;
};

}  // namespace

std::unique_ptr<Stage> make_train_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<TrainStage>(name, fields);
}

}  // namespace pgo
