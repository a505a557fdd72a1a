#include "stages/tune/tune.hpp"

#include "driver/build_system/mirror.hpp"

namespace pgo {
namespace {

constexpr int choice_version = 1;

constexpr double shortest_useful_budget = 5;
constexpr double runs_for_a_first_look = 12;

// A lever that can only be offered is measured without a build where it can be.
Levers levers_of(const TuneRequest& request) {
  Levers levers = levers_for(request.start);
  for (auto& lever : levers) {
    if (!lever.is_allowed_by(request.search.allow) && !lever.library_for_an_offer.empty() && find_program("patchelf"))
      lever.variant = {.added_library = lever.library_for_an_offer};
  }
  return levers;
}

std::string why_none_was_kept(const TuningChoice& choice) {
  Strings tried;
  for (const auto& result : choice.results) {
    if (result.fate == LeverResult::Fate::dropped || result.fate == LeverResult::Fate::out)
      tried.push_back(result.name);
  }
  return tried.empty() ? "the budget had no room for a lever" : "no gain from " + join_some(tried);
}

class Tuning {
 public:
  Tuning(const TuneRequest& request, const Workspace& workspace)
      : request_(request),
        workspace_(workspace),
        levers_(levers_of(request)),
        maker_(request.inputs, workspace),
        arena_({levers_, request.inputs.start_stage, request.inputs.start, request.timing, request.limits,
                request.identity},
               maker_, workspace) {}

  Outputs run() {
    if (request_.pinned) return deliver(*request_.pinned, Json::object({{"chosen_by", "recipe"}}));
    if (auto outputs = deliver_stored_choice()) return std::move(*outputs);

    SearchPlan plan = request_.search;
    const Json look = first_look();
    if (look.is_null() && plan.is_in_a_race) return keep_none("the budget has no room for a lever");
    const std::string& start = request_.inputs.start_stage;
    if (!look.is_null() && look["leader"].text() != start) return keep_none(look["leader"].text() + " is faster");
    if (look.has_key("breakdown")) {
      const auto breakdown = read_as<Breakdown>(look["breakdown"]);
      plan.time = breakdown.before.stage == start ? breakdown.before : breakdown.after;
    }
    arena_.begin(request_.seconds_to_build);
    return search(plan);
  }

 private:
  // Null if the budget has no room for it. The stages of all rivals go by one look, so that exactly one is tuned.
  Json first_look() {
    std::set<std::string> looked_at{request_.inputs.start_stage + request_.inputs.start.digest};
    for (const auto& rival : request_.rivals) looked_at.insert(rival.name + rival.tree.digest);
    const Score score = request_.first_look.score.value_or(Score{});
    const Json key(std::vector<Json>{Strings(looked_at.begin(), looked_at.end()),
                                     request_.first_look.bound.workload.identity, score.pattern,
                                     score.higher_is_better});
    const fs::path note = workspace_.shared / "first-looks" / hash_text(key.dump()).substr(0, 16);
    // On a cluster, the stages may run at once.
    const Descriptor turn = lock_file(note.string() + ".lock", [&] { workspace_.runner.progress().tick(); });
    if (Json look = load_json(note); !look.is_null() && !request_.rivals.empty()) return look;

    const double budget = request_.search.budget;
    if (budget < shortest_useful_budget ||
        arena_.time_one_run(request_.first_look.bound) * runs_for_a_first_look > budget)
      return {};
    Json look = arena_.compare_with(request_.rivals, request_.first_look);
    write_file(note, look.dump());
    return look;
  }

  Outputs search(const SearchPlan& plan) {
    Levers tried = levers_;
    std::erase_if(tried, [&](const Lever& lever) { return request_.tried && !has(*request_.tried, lever.name); });
    const TuningChoice choice = search_levers(tried, plan, arena_);
    Json results = Json::array();
    for (const auto& result : choice.results)
      results.push(result.to_json()).set("price", lever_named(levers_, result.name).price);
    const Findings findings = findings_on(choice);
    Outputs outputs = deliver(choice.levers, Json::object({{"chosen_by", "search"}, {"results", results}}));
    if (plan.is_in_a_race && choice.levers.empty()) outputs.statistics.set("why_none", why_none_was_kept(choice));
    append(outputs.findings, findings);
    // After a search that ran out of time with nothing, later runs search again. A race is run only once.
    if (plan.is_in_a_race || !choice.ran_out_of_time || !choice.levers.empty()) store(outputs);
    return outputs;
  }

  // Without a search, the answer holds only for these very builds.
  Outputs keep_none(const std::string& reason) {
    Outputs outputs =
        deliver({}, Json::object({{"chosen_by", "search"}, {"why_none", reason}, {"only_for", request_.identity}}));
    store(outputs);
    return outputs;
  }

  void store(Outputs& outputs) const {
    if (request_.stored_choice.empty()) return;
    Json choice = outputs.statistics;
    choice.set("version", choice_version);
    Findings problems = findings_of([&] { write_file(request_.stored_choice, choice.dump(1)); });
    for (auto& problem : problems) problem.severity = Severity::warning;
    append(outputs.findings, problems);
  }

  Outputs deliver(const Strings& names, const Json& statistics) {
    for (const auto& name : names) {
      if (const std::string& obstacle = lever_named(levers_, name).obstacle; !obstacle.empty())
        fail(codes::lever_rejected, fmt::format("{} cannot be used: {}", name, obstacle), "Take it out of \"levers\".");
    }
    Outputs outputs;
    if (names.empty()) {
      outputs.other_files = own_files_of(
          outputs.tree.emplace(make_mirror(request_.inputs.start, workspace_.directory / "tree", workspace_.runner)));
    } else {
      remove_tree(workspace_.directory / "tree");
      outputs = arena_.deliver(names);
    }
    arena_.remove_all_but(names);
    const auto changes_linkage = [&](const std::string& name) {
      const Variant variant = variant_of(levers_, {name});
      return !variant.toolchain.empty() || !variant.program_link_flags.empty();
    };
    TreeOrigin& origin = outputs.tree.value().origin;
    origin.is_relinked_on_purpose = std::ranges::any_of(names, changes_linkage);
    origin.optimization.build_stage = request_.inputs.start_stage;
    outputs.statistics.set("levers", names);
    outputs.statistics.set_all(statistics);
    return outputs;
  }

  std::optional<Outputs> deliver_stored_choice() {
    const Json stored =
        request_.may_reuse && !request_.stored_choice.empty() ? load_json(request_.stored_choice) : Json();
    const Strings names = stored["levers"].texts();
    const auto is_usable = [&](const std::string& name) {
      const auto lever = std::ranges::find(levers_, name, &Lever::name);
      return lever != levers_.end() && lever->is_allowed_by(request_.search.allow);
    };
    if (stored.has_key("only_for") && stored["only_for"].text() != request_.identity) return std::nullopt;
    if (stored["version"].integer() != choice_version || !std::ranges::all_of(names, is_usable)) return std::nullopt;
    Outputs outputs;
    const Findings problems = findings_of(
        [&] { outputs = deliver(names, Json::object({{"chosen_by", "store"}, {"results", stored["results"]}})); });
    if (stored.has_key("why_none")) outputs.statistics.set("why_none", stored["why_none"]);
    if (problems.empty()) return outputs;
    if (!problems[0].is(codes::lever_rejected)) throw Failure(problems);
    workspace_.runner.progress().note("searching again, as the stored choice " + problems[0].message);
    return std::nullopt;
  }

  Findings findings_on(const TuningChoice& choice) const {
    Findings findings = arena_.findings();
    std::vector<LeverResult> offers = choice.results;
    std::erase_if(offers, [](const LeverResult& result) { return result.fate != LeverResult::Fate::offered; });
    std::ranges::sort(offers, std::greater(),
                      [](const LeverResult& result) { return result.speedup.value_or(Speedup{}).ratio; });
    Strings groups;
    for (const auto& offer : offers) {
      const Lever& lever = lever_named(levers_, offer.name);
      if (!lever.group.empty() && has(groups, lever.group)) continue;
      groups.push_back(lever.group);
      const Speedup gain = offer.speedup.value_or(Speedup{});
      Strings allow = request_.search.allow;
      for (auto& word : allow) word = word == "march" ? "march=" + request_.start.march : word;
      for (const auto& word : lever.needs) add_once(allow, word);
      findings.push_back(note(
          codes::lever_offered,
          fmt::format("{} alone gives {:.2f}x (95%: {:.2f} to {:.2f}), and is not allowed. Its price: {}; {}",
                      lever.name, gain.ratio, gain.low, gain.high, lever.price, arena_.memory_of({lever.name})),
          fmt::format(R"(To have it, add "allow": {} to the stage "{}".)", Json(allow).dump(), request_.inputs.stage)));
    }
    Strings missed;
    for (const auto& result : choice.results) {
      if (result.lacked_time) missed.push_back(result.name);
    }
    if (!missed.empty() && !request_.search.is_in_a_race) {
      findings.push_back(make_finding(
          choice.levers.empty() ? Severity::warning : Severity::note, codes::over_budget,
          fmt::format("the budget of {} had no room for {}; one run takes {}", format_seconds(request_.search.budget),
                      join_some(missed), format_seconds(arena_.seconds_per_run())),
          "Raise this stage's \"budget\", or give it a \"workload\" that takes about a second."));
    }
    return findings;
  }

  const TuneRequest& request_;
  const Workspace& workspace_;
  Levers levers_;
  Maker maker_;
  BuildArena arena_;
};

}  // namespace

Outputs tune(const TuneRequest& request, const Workspace& workspace) { return Tuning(request, workspace).run(); }

}  // namespace pgo
