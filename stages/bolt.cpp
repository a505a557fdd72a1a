// The `bolt` stage: lays out a build's binaries anew, by a profile.
#include "driver/tools/bolt.hpp"

#include "driver/profile/gates.hpp"
#include "driver/workload/inputs.hpp"
#include "driver/workload/smoke_test.hpp"
#include "stages/bolt/opaque_functions.hpp"
#include "stages/bolt/rewrite.hpp"
#include "stages/kinds.hpp"
#include "stages/rehearsal.hpp"

namespace pgo {
namespace {

constexpr const char* no_padding = "-no-huge-pages";

// "reorder-blocks" for "--reorder-blocks=cache".
std::string option_name(const std::string& flag) {
  const std::string option = flag.substr(0, flag.find('='));
  return option.substr(std::min(option.find_first_not_of('-'), option.size()));
}

class BoltStage : public Stage {
 public:
  BoltStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        of_(read_subject(fields, "of").value_or(Reference{"", fields.where()})),
        profile_(fields.reference("profile", Reference::Wants::profile).value_or(Reference{})),
        flags_(fields.has("flags") ? fields.texts("flags") : bolt::default_flags()),
        own_flags_(fields.has("flags")),
        wants_smoke_test_(fields.boolean("smoke_test").value_or(true)),
        stale_gate_(fields.object("gates", "stale_gates")) {
    traits_.only_produces = true;
    extra_flags_ = fields.texts("extra_flags");
    excluded_ = read_bolt_exclusions(fields);
    for (const auto& extra : extra_flags_)
      std::erase_if(flags_, [&](const std::string& flag) { return option_name(flag) == option_name(extra); });
    fields.require("profile", R"(Name a train or import stage with "for": "bolt".)");
  }

  Offer connect(Links& links) override {
    if (profile_.stage.empty()) return {.tree = TreeOffer{TreeOffer::Form::rewritten}};
    const ProfileOffer& profile = links.profile(profile_.stage);
    if (profile.kind != ProfileKind::bolt) {
      throw Failure(profile_.where.complaint(
          fmt::format("\"{}\" makes {}, which BOLT cannot use", profile_.stage, pgo::describe(profile.kind)),
          R"(Name a stage with "for": "bolt".)"));
    }
    if (of_.stage.empty()) of_.stage = profile.trained_stage;
    if (of_.stage.empty()) {
      throw Failure(of_.where.complaint("\"of\" is missing, and an imported profile names no build",
                                        "Name the build to optimize."));
    }
    TreeOffer tree = links.tree(of_.stage);
    if (tree.form != TreeOffer::Form::built || tree.instrumented) {
      throw Failure(
          of_.where.complaint(fmt::format("BOLT needs a plain or optimized build, and \"{}\" is neither", of_.stage),
                              "Name the build that will be delivered."));
    }
    links.use_toolchain_of(of_.stage);
    append(excluded_, tree.bolt_exclusions);
    if (wants_smoke_test_ && profile.training != nullptr)
      links.use(smoke_test_.emplace(smoke_test_of(*profile.training)));
    tree.form = TreeOffer::Form::rewritten;
    tree.training = profile.training;
    return {.tree = tree};
  }

  Demands demands(const Requirements& required) const override {
    Requirements own = required;
    own.needs[Need::relocations] = name();
    return {{of_.stage, own}};
  }

  Strings tools() const override {
    Strings parts = smoke_test_ ? smoke_test_->tools() : Strings{};
    parts.emplace_back("llvm-bolt");
    return parts;
  }

  void rehearse(Rehearsal& rehearsal) const override {
    Json stage = Json::object({{"kind", "bolt"}, {"flags", Json::array()}});
    for (const auto& flag : all_flags()) stage.member("flags").push(Rehearsal::literal(flag));
    auto profile = rehearsal.find(profile_.stage);
    if (!profile) {
      profile = rehearsal.add(profile_.stage, Json::object({{"kind", "train"},
                                                            {"of", probe_build_for(rehearsal, of_.stage)},
                                                            {"for", "bolt"},
                                                            {"workload", Rehearsal::workload}}));
    }
    stage.set("profile", *profile);
    rehearsal.add(name(), stage);
  }

  Description describe(const StageView& /*view*/) const override {
    Description description{
        .summary = fmt::format("optimize the layout of {}, by the profile from {}", of_.stage, profile_.stage),
        .flags = {{flags_, InjectedFlag::Step::bolt,
                   own_flags_ ? "from the recipe" : "hot code together, cold code apart; safe for any program"}}};
    if (!sets_padding())
      description.flags.push_back(
          {{no_padding}, InjectedFlag::Step::bolt, "aligning code to huge pages would add 6 MB to each file"});
    if (!extra_flags_.empty()) description.flags.push_back({extra_flags_, InjectedFlag::Step::bolt, "from the recipe"});
    if (!excluded_.empty()) description.details.push_back("left alone: " + join_some(excluded_));
    return description;
  }

  void declare(const StageView& view, Inputs& inputs) const override {
    inputs.setting("the flags", all_flags());
    if (!excluded_.empty()) inputs.setting("the exclusions", excluded_);
    if (smoke_test_) declare_workload(view.bind(*smoke_test_), view.find_tree(of_.stage), inputs);
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
    const Tree& tree = view.tree(of_.stage);
    Outputs outputs =
        rewrite(tree, of_.stage, view.profile(profile_.stage), profile_.stage, all_flags(), excluded_, workspace);
    // A function that the compiler has laid out by a profile gains next to nothing from BOLT.
    if (is_marked_as_candidate() || !tree.origin.profile.empty()) excuse_skipped_functions(outputs.findings);
    if (smoke_test_) smoke_test(view.bind(*smoke_test_), require_figure(outputs.tree, "its binaries"), workspace);
    return outputs;
  }

  Findings judge(const Outputs& outputs) const override {
    return stale_gate_.judge(require_figure(outputs.fit, "the stale share"));
  }

 private:
  // Whether the recipe's flags already decide how code is aligned to huge pages.
  bool sets_padding() const {
    return std::ranges::any_of(concatenated({flags_, extra_flags_}), [](const std::string& flag) {
      return has({"hugify", "no-huge-pages", "align-text"}, option_name(flag));
    });
  }

  Strings all_flags() const {
    return concatenated({flags_, sets_padding() ? Strings{} : Strings{no_padding}, extra_flags_});
  }

  Reference of_;
  Reference profile_;
  Strings flags_;
  Strings extra_flags_;
  Strings excluded_;
  bool own_flags_;
  bool wants_smoke_test_;
  std::optional<Workload> smoke_test_;
  StaleGate stale_gate_;
};

}  // namespace

std::unique_ptr<Stage> make_bolt_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<BoltStage>(name, fields);
}

}  // namespace pgo
