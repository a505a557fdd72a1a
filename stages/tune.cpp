// The `tune` stage: tries levers on a build, and hands on the fastest tree.
#include "stages/tune/tune.hpp"

#include "driver/build_system/isolation.hpp"
#include "driver/workload/checks.hpp"
#include "driver/workload/corpus.hpp"
#include "driver/workload/inputs.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

constexpr double default_tuning_budget = 600;
// Of the budget, for one training of BOLT by samples.
constexpr double sampling_share = 0.03;
constexpr std::string_view march_prefix = "march=";

std::optional<Strings> read_levers(const Fields& fields, const char* key, const Levers& levers) {
  if (!fields.has(key)) return std::nullopt;
  Strings known;
  for (const auto& lever : levers) known.push_back(lever.name);
  Strings names = fields.texts(key);
  std::erase_if(names, [&](const std::string& name) {
    if (!has(known, name)) fields.complain(key, fmt::format("there is no lever \"{}\"", name), suggest(name, known));
    return !has(known, name);
  });
  return names;
}

class TuneStage : public Stage {
 public:
  TuneStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        workload_(read_stage_workload(fields)),
        budget_(fields.number("budget", 0, 1e6).value_or(default_tuning_budget)),
        budget_share_(fields.number("budget_share", 0, 100)),
        score_(read_score(fields)),
        rivals_(fields.references("rivals", Reference::Wants::binaries)) {
    traits_ = {.incremental = true, .only_produces = true, .measures_time = true};
    fields.require("of", "Name the build to start from.");
    of_ = read_subject(fields, "of").value_or(Reference{"", fields.where()});
    if (fields.has("budget")) budget_share_.reset();
    if (const auto named = fields.text("first_look")) first_look_ = read_test_workload(fields, *named);
    if (first_look_.cases.empty()) first_look_ = workload_;
    const Levers levers = levers_for({});
    read_allow(fields, levers);
    tried_ = read_levers(fields, "try", levers);
    pinned_ = read_levers(fields, "levers", levers);
    check_pinned(fields, levers);
    const Fields gates = fields.object("gates", "tune_gates");
    limits_ = {gates.integer("max_memory", 1, uint64_t{1} << 50U), gates.integer("max_size", 1, uint64_t{1} << 50U)};
  }

  Offer connect(Links& links) override {
    links.complain(check_profile_variable(workload_, true));
    if (of_.stage.empty()) return {.tree = TreeOffer{TreeOffer::Form::rewritten}};
    start_ = links.tree(of_.stage);
    if (start_.form != TreeOffer::Form::built || start_.instrumented || !start_.takes_flags) {
      throw Failure(of_.where.complaint(
          fmt::format("tuning adds flags to a plain or optimized build, and \"{}\" is neither", of_.stage),
          "Name the build stage that uses the profile. Tuning tries BOLT by itself."));
    }
    if (start_.emulated && !is_marked_as_candidate())
      throw Failure(of_.where.complaint("runs under an emulator, which cannot be timed", "Tune on the target."));
    for (const auto& rival : rivals_) links.tree(rival.stage);
    links.use_toolchain_of(of_.stage);
    links.use_inputs_of(of_.stage);
    links.use(training());
    TreeOffer tree = start_;
    tree.form = TreeOffer::Form::rewritten;
    tree.training = &training();
    return {.tree = tree};
  }

  Demands demands(const Requirements& required) const override {
    Requirements own = workload_.requirements(name());
    own.add(required);
    own.add(first_look_.requirements(name()));
    own.needs.try_emplace(Need::build_id, name());
    Demands demands{{of_.stage, own}};
    for (const auto& rival : rivals_) demands.try_emplace(rival.stage, first_look_.requirements(name()));
    return demands;
  }

  bool can_do_without(const std::string& input) const override {
    return input != of_.stage && std::ranges::count(rivals_, input, &Reference::stage) > 0;
  }

  Strings tools() const override {
    Strings parts{parts::cc, parts::cxx, parts::linker, parts::archiver, parts::indexer, parts::profile_tool};
    append(parts, concatenated({workload_.tools(), first_look_.tools()}));
    return parts;
  }

  Findings check_inputs(const Recipe& recipe) const override { return check_workload(workload_, recipe); }

  Description describe(const StageView& /*view*/) const override {
    if (pinned_)
      return {fmt::format("make {} with {}", of_.stage, pinned_->empty() ? "no lever" : join(*pinned_, ", "))};
    Strings names;
    for (const auto& lever : levers_for({})) {
      if (lever.is_allowed_by(allow_) && (!tried_ || has(*tried_, lever.name))) names.push_back(lever.name);
    }
    Description description{
        fmt::format("tune {} for {}", of_.stage,
                    budget_share_ ? format_percent(*budget_share_) + " of the builds' time" : format_seconds(budget_)),
        describe_cases(workload_)};
    description.details.push_back("levers: " + join(names, ", "));
    return description;
  }

  void declare(const StageView& view, Inputs& inputs) const override {
    inputs.setting("the stage's settings", std::vector<Json>{settings(), budget_, pinned_});
    if (budget_share_) inputs.setting("the stage's settings", *budget_share_);
    for (const Workload* workload : {&workload_, &first_look_, &training()})
      declare_workload(view.bind(*workload), view.find_tree(of_.stage), inputs);
  }

  // The chosen variant's copy of the source must follow the user's edits too.
  std::optional<PendingWork> outdated(const StageView& /*view*/, const Outputs& earlier) const override {
    return changed_source_of(require_figure(earlier.tree, "its binaries"));
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
    const Tree& tree = view.tree(of_.stage);
    const bool is_static_library = !tree.origin.static_libraries.empty();
    if (is_static_library && !is_marked_as_candidate()) {
      throw Failure(of_.where.complaint("builds a static library, whose users choose how it is linked",
                                        R"(Write "extends": "pgo".)"));
    }
    double building = 0;
    for (const auto& [stage, seconds] : view.seconds_of_builds) building += seconds;
    const double budget = budget_share_ ? *budget_share_ * building : budget_;
    Inputs inputs;
    declare(view, inputs);
    TuneRequest request{
        .inputs = {*view.recipe, view.run_changed_recipe, name(), of_.stage, tree, training().name,
                   budget * sampling_share},
        .start = {&tree, view.toolchain, start_.lto,
                  start_.profile_stage.empty() ? std::nullopt : std::optional(view.profile(start_.profile_stage).kind),
                  march_},
        .timing = {.bound = view.bind(workload_), .sides = {}, .score = score_},
        .first_look = {.bound = view.bind(first_look_), .sides = {}, .score = score_},
        .limits = limits_,
        .search = {allow_, budget, is_marked_as_candidate()},
        .tried = tried_,
        .pinned = is_static_library || start_.emulated ? Strings{} : pinned_,
        .may_reuse = !view.is_redone,
        .identity = hash_text(tree.digest + inputs.cache_key(workspace.hashes).to_json().dump())};
    for (const auto& rival : rivals_) {
      const Tree* other = view.find_tree(rival.stage);
      if (other == nullptr) continue;
      request.rivals.push_back({rival.stage, *other});
      request.identity = hash_text(request.identity + other->digest);
    }
    if (view.seconds_of_builds.contains(of_.stage) && is_marked_as_candidate())
      request.seconds_to_build = view.seconds_of_builds.at(of_.stage);
    request.stored_choice = place_of_choice(view, tree);
    return tune(request, workspace);
  }

  std::optional<std::string> reason_to_withdraw(const Outputs& outputs) const override {
    if (!outputs.statistics["levers"].items().empty()) return std::nullopt;
    return outputs.statistics.has_key("why_none") ? outputs.statistics["why_none"].text() : "it has no lever";
  }

 private:
  // A race is paid for once, so a candidate keeps its choice even without a store.
  fs::path place_of_choice(const StageView& view, const Tree& tree) const {
    if (view.places.profile_store.empty() && !is_marked_as_candidate()) return {};
    // Like a profile's key, it says nothing of the source or of this checkout's paths.
    Strings targets;
    for (const auto& binary : tree.optimized()) targets.push_back(binary.target);
    const Json key(std::vector<Json>{view.recipe_name, name(), targets, workload_.name, start_.lto,
                                     view.toolchain->major(), budget_share_.value_or(budget_), settings()});
    return (view.places.profile_store.empty() ? view.places.shared : view.places.profile_store) / "choices-v1" /
           (hash_text(key.dump()).substr(0, 32) + ".json");
  }

  const Workload& training() const { return start_.training != nullptr ? *start_.training : workload_; }

  Json settings() const {
    return std::vector<Json>{allow_,
                             march_,
                             tried_,
                             limits_.memory,
                             limits_.size,
                             score_.value_or(Score{}).pattern,
                             score_.value_or(Score{}).higher_is_better};
  }

  void read_allow(const Fields& fields, const Levers& levers) {
    Strings words;
    for (const auto& lever : levers) {
      for (const auto& word : lever.needs) add_once(words, word == "march" ? "march=NAME" : word);
    }
    for (const auto& word : fields.texts("allow")) {
      const bool names_processor = word.starts_with(march_prefix) && word.size() > march_prefix.size();
      if (names_processor)
        march_ = word.substr(march_prefix.size());
      else if (!has(words, word))
        fields.complain("allow", fmt::format("\"{}\" is not a valid value", word), suggest(word, words));
      allow_.push_back(names_processor ? "march" : word);
    }
  }

  void check_pinned(const Fields& fields, const Levers& levers) const {
    std::map<std::string, std::string> by_group;
    for (const auto& name : pinned_.value_or(Strings{})) {
      const Lever& lever = lever_named(levers, name);
      if (!lever.is_allowed_by(allow_)) {
        fields.complain(
            "levers", fmt::format("\"{}\" is not allowed", name),
            fmt::format("Add {} to \"allow\".", replace_all(join(lever.needs, " and "), "march", "march=NAME")));
      }
      if (const auto [rival, is_first] = by_group.try_emplace(lever.group, name); !is_first && !lever.group.empty())
        fields.complain("levers", fmt::format(R"("{}" and "{}" exclude each other)", rival->second, name),
                        "Keep one of the two.");
    }
  }

  Reference of_;
  TreeOffer start_;
  Workload workload_;
  Workload first_look_;
  double budget_;
  std::optional<double> budget_share_;
  std::optional<Score> score_;
  std::vector<Reference> rivals_;
  Strings allow_;
  std::string march_;
  std::optional<Strings> tried_;
  std::optional<Strings> pinned_;
  TuningLimits limits_;
};

}  // namespace

std::unique_ptr<Stage> make_tune_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<TuneStage>(name, fields);
}

}  // namespace pgo
