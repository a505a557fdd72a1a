// The `train` stage: runs a workload on a build, and makes a profile of it.
#include "stages/train/train.hpp"

#include "driver/profile/conversion.hpp"
#include "driver/profile/gates.hpp"
#include "driver/profile/import.hpp"
#include "driver/tools/bolt.hpp"
#include "driver/tools/converters.hpp"
#include "driver/workload/checks.hpp"
#include "driver/workload/inputs.hpp"
#include "stages/bolt/opaque_functions.hpp"
#include "stages/kinds.hpp"
#include "stages/rehearsal.hpp"
#include "stages/train/case_plan.hpp"

namespace pgo {
namespace {

constexpr double default_budget = 300;
constexpr double rehearsal_budget = 0.3;

class TrainStage : public Stage {
 public:
  TrainStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        cases_(fields),
        kind_(read_purpose(fields)),
        method_(method_named(fields.choice("method", method_names()).value_or("auto"))),
        converter_(read_converter(fields, kind_ == ProfileKind::sample)),
        budget_(fields.number("budget", 0, 1e6).value_or(default_budget)),
        overhead_(fields.number("overhead", 0.001, 100).value_or(1)),
        continuous_(fields.boolean("continuous").value_or(false) || workload_.has_server()),
        flags_(fields.texts("flags")),
        gates_(fields) {
    traits_ = {.only_produces = true, .storable = true};
    if (std::ranges::none_of(workload_.cases,
                             [](const Case& each) { return each.parallel || each.server || each.ctest; }))
      traits_.load = Traits::Load::one_core;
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
    excluded_ = read_bolt_exclusions(fields);
    if (!excluded_.empty() && !for_bolt())
      fields.complain("exclude", "is for BOLT's instrumentation", "Put it on the build stage.");
    if (!flags_.empty() && !(for_bolt() && may_instrument()))
      fields.complain("flags", "are for BOLT's instrumentation", "Compiler flags go on the build stage.");
  }

  Offer connect(Links& links) override {
    links.complain(check_profile_variable(workload_, continuous_));
    if (!of_.stage.empty()) {
      tree_ = links.tree(of_.stage);
      links.use_toolchain_of(of_.stage);
      if (for_bolt()) append(excluded_, tree_.bolt_exclusions);
      if (tree_.emulated && for_bolt() && method_ == Method::automatic) method_ = Method::instrument;
      if (const auto problem = objection_to(tree_)) links.complain({*problem});
      if (for_pgo()) kind_ = tree_.instrumented.value_or(ProfileKind::ir);
    }
    ProfileOffer offer = offer_of(kind_);
    offer.training = workload_.cases.empty() ? nullptr : &workload_;
    offer.trained_stage = of_.stage;
    offer.trained_lto = tree_.lto;
    offer.learns_from = cases_.lessons.identity;
    return {.profile = offer};
  }

  Demands demands(const Requirements& /*required*/) const override {
    Requirements own = workload_.requirements(name());
    const auto need_if = [&](bool condition, Need need) {
      if (condition) own.needs[need] = name();
    };
    need_if(!for_bolt() || method_ != Method::instrument, Need::build_id);
    need_if(for_bolt(), Need::relocations);
    need_if(for_bolt() && method_ == Method::instrument, Need::bolt_runtime);
    need_if(kind_ == ProfileKind::sample, Need::line_tables);
    need_if(kind_ == ProfileKind::sample && converter_ == google_converter, Need::dwarf_4);

    return {{of_.stage, own}};
  }

  void accept(const Solution& solution, Offer& own) override {
    const auto& trained = solution.at(of_.stage).offer.tree;
    if (!trained || !own.profile) return;
    // The functions of test programs are in the profile, and would count as stale in a build without them.
    own.profile->of_its_users.add(trained->built_for.only(Need::test_programs));
  }

  Strings tools() const override {
    Strings parts = converter_tools(kind_, converter_);
    if (for_bolt() && may_instrument() && tree_.bolt_runtime.empty()) parts.emplace_back(parts::bolt_runtime);
    append(parts, workload_.tools());
    return parts;
  }

  Findings check_inputs(const Recipe& recipe) const override { return check_workload(workload_, recipe); }

  Findings check_machine() const override {
    if (may_instrument()) return {};
    Findings findings = check_converter(converter_);
    append(findings, findings_of([&] { choose_method(method_, kind_, obstacles_here(kind_, {})); }));
    return findings;
  }

  void rehearse(Rehearsal& rehearsal) const override {
    if (for_pgo() && !rehearsal.find(of_.stage)) return;
    Json stage = Json::object({{"kind", "train"},
                               {"of", probe_build_for(rehearsal, of_.stage)},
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

  Description describe(const StageView& view) const override {
    const char* purpose = for_bolt() ? "BOLT" : "AutoFDO";
    Description description{fmt::format("train {} for {}{}", of_.stage, for_pgo() ? "PGO" : purpose,
                                        continuous_ && for_bolt() && may_instrument() ? ", in continuous mode" : ""),
                            describe_cases(workload_)};
    if (method_ == Method::automatic) {
      description.details.emplace_back(
          for_bolt() ? "method: branches if the machine has them, else instrument if that fits in memory, else steps"
                     : "method: branches if the machine has them, else steps");
    } else if (!for_pgo()) {
      description.details.push_back(fmt::format("method: {}", to_string(method_)));
    }
    if (for_bolt() && may_instrument()) {
      description.flags.push_back(
          {bolt::instrumentation_flags(view.directory / "collecting/fdata/TARGET/counts", continuous_),
           InjectedFlag::Step::bolt, continuous_ ? "counts that survive a kill" : "a profile from each process"});
    }
    if (!flags_.empty()) description.flags.push_back({flags_, InjectedFlag::Step::bolt, "from the recipe"});
    return description;
  }

  void declare(const StageView& view, Inputs& inputs) const override {
    inputs.setting("the stage's settings", Json::object({{"for", purpose_of(kind_)},
                                                         {"method", to_string(method_)},
                                                         {"converter", converter_},
                                                         {"budget", budget_},
                                                         {"overhead", overhead_},
                                                         {"continuous", continuous_},
                                                         {"flags", flags_}}));
    if (!excluded_.empty()) inputs.setting("the exclusions", excluded_);
    if (cases_.is_balanced) inputs.setting("the weights", "alike");
    declare_workload(bind_cases(view), view.find_tree(of_.stage), inputs);
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
    const Tree& tree = view.tree(of_.stage);
    const Choice choice = choose_method(method_, kind_, obstacles_here(kind_, tree.optimized()));
    if (method_ == Method::automatic)
      workspace.runner.progress().note(fmt::format("{}: using the method \"{}\", the best that this machine offers",
                                                   name(), to_string(choice.method)));

    Outputs outputs = train({.bound = bind_cases(view),
                             .tree = tree,
                             .tree_stage = of_.stage,
                             .kind = kind_,
                             .method = choice.method,
                             .is_balanced = cases_.is_balanced && for_pgo(),
                             .continuous = continuous_ && for_bolt(),
                             .may_sample = method_ == Method::automatic && for_bolt(),
                             .converter = converter_,
                             .overhead = overhead_,
                             .budget = budget_,
                             .bolt_flags = flags_,
                             .bolt_runtime = tree_.bolt_runtime,
                             .bolt_exclusions = excluded_},
                            workspace);
    // This converter drops the suffixes, and keeps the mangling that they bring to a static function in C.
    if (kind_ == ProfileKind::sample && converter_ == google_converter) outputs.profile->has_unique_names = true;
    if (method_ == Method::automatic && !outputs.statistics.has_key("method_reason"))
      outputs.statistics.set("method_reason", choice.reason);
    if (is_marked_as_candidate()) excuse_skipped_functions(outputs.findings);
    return outputs;
  }

  bool sends_back_input(const Finding& finding) const override { return finding.is(codes::needs_atomic_counters); }

  Findings judge(const Outputs& outputs) const override {
    return gates_.judge(require_figure(outputs.profile, "a profile"));
  }

 private:
  bool for_pgo() const { return has_counters(kind_); }
  bool for_bolt() const { return kind_ == ProfileKind::bolt; }
  bool may_instrument() const { return method_ == Method::instrument || (for_bolt() && method_ == Method::automatic); }

  BoundWorkload bind_cases(const StageView& view) const {
    const bool follows_on = !for_pgo() && tree_.training != nullptr && tree_.training->identity == workload_.identity;
    return view.bind(cases_.to_run(view.places.shared, follows_on ? view.find_tree(of_.stage) : nullptr));
  }

  std::optional<Finding> objection_to(const TreeOffer& tree) const {
    const auto refuse = [&](std::string_view problem, std::string fix) {
      return of_.where.complaint(fmt::format("\"{}\" {}", of_.stage, problem), std::move(fix));
    };
    if (tree.form != TreeOffer::Form::built)
      return refuse("is not a build, and cannot be trained", "Name the build that it was made from.");
    if (for_bolt() && tree.instrumented)
      return refuse("is instrumented, and BOLT would optimize its counters", "Name the build that will be delivered.");
    if (!for_pgo() && tree.instrumented)
      return refuse("is instrumented, so its samples would describe its counters",
                    "Sample a plain build: AutoFDO needs no instrumentation.");
    if (for_pgo() && !tree.instrumented) {
      return refuse("is not instrumented, so it writes no profile",
                    R"(Add "instrument": "ir" to it, or say what this stage is "for".)");
    }
    if (!tree.emulated || may_instrument()) return std::nullopt;
    return refuse("runs under an emulator, so samples would be of the emulator",
                  "Train with instrumentation, or import a recording from the real machine.");
  }

  Reference of_;
  TreeOffer tree_;
  const CasePlan cases_;
  const Workload& workload_ = cases_.workload;
  ProfileKind kind_;
  Method method_;
  std::string converter_;
  double budget_;
  double overhead_;
  bool continuous_;
  Strings flags_;
  Strings excluded_;
  CoverageGates gates_;
};

}  // namespace

std::unique_ptr<Stage> make_train_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<TrainStage>(name, fields);
}

}  // namespace pgo
