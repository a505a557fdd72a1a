#include "stages/tune/arena.hpp"

#include "driver/util/clock.hpp"

namespace pgo {
namespace {

constexpr int journal_version = 1;
// A candidate that needs a profile of its own, or a first look by BOLT, is built twice and trained.
constexpr double cost_of_counting = 2.2;
constexpr size_t rounds_for_a_first_look = 4;

double builds_for(const Variant& variant) {
  return variant.context_sensitive || variant.without_jump_tables || !variant.toolchain.empty() ? cost_of_counting : 1;
}

std::string name_of(const Strings& candidate) { return candidate.empty() ? "the start" : join(candidate, "+"); }

void quietly(const std::string& activity, Runner& runner, const std::function<void()>& work) {
  runner.progress().activity(activity);
  NestedProgress quiet(runner.progress());
  runner.reporting_to(quiet, work);
}

std::string describe_failure(const Finding& error) {
  for (const auto line : split_lines(error.excerpt)) {
    if (contains(line, "error:")) return fmt::format("{} ({})", error.message, shorten(line, 160));
  }
  return error.message;
}

}  // namespace

BuildArena::BuildArena(ArenaRequest request, Maker& maker, const Workspace& workspace)
    : request_(std::move(request)),
      maker_(maker),
      workspace_(workspace),
      timing_runner_(workspace.directory / "runs/logs", workspace.runner.progress(), workspace.runner.jobs()),
      journal_(load_json(workspace.directory / "search.json")) {
  if (journal_["version"].integer() == journal_version && journal_["identity"].text() == request_.identity) return;
  journal_ = Json::object({{"version", journal_version}, {"identity", request_.identity}});
  remove_tree(workspace.directory / "candidates");
}

fs::path BuildArena::directory_of(const Strings& candidate) const {
  // Names of one length, since the length of a path shifts the stack, and with it the speed.
  return workspace_.directory / "candidates" / hash_text(name_of(candidate)).substr(0, 8);
}

Workspace BuildArena::scratch() {
  return {fresh_directory(workspace_.directory / "runs"), workspace_.shared, workspace_.toolchain, timing_runner_,
          workspace_.hashes};
}

Json BuildArena::step(const std::string& key, const std::function<Json()>& work) {
  if (!journal_["steps"].has_key(key)) {
    const Stopwatch clock;
    Json result = work();
    result.set("seconds", clock.seconds());
    journal_.member("steps").set(key, result);
    write_file(workspace_.directory / "search.json", journal_.dump());
  }
  if (charged_.insert(key).second) spent_ += journal_["steps"][key]["seconds"].number();
  return journal_["steps"][key];
}

void BuildArena::begin(double seconds_to_build) {
  seconds_per_run_ = time_one_run(request_.timing.bound);
  seconds_by_kind_ = {{"compile", seconds_to_build}, {"link", seconds_to_build / 2}, {"bolt", 0}};
}

double BuildArena::time_one_run(const BoundWorkload& bound) {
  const Json first = step("run " + bound.workload.name, [&] {
    const std::vector<NamedTree> sides{{name_of({}), request_.start}};
    const Workspace place = scratch();
    BenchmarkRunner runner(bound, sides, "", place);
    WorkloadHooks none;
    quietly("timing one run", workspace_.runner, [&] { runner.run_first(0, none); });
    return Json::object();
  });
  return first["seconds"].number();
}

Json BuildArena::compare_with(const std::vector<NamedTree>& rivals, MeasureRequest timing) {
  timing.plan.rounds = rounds_for_a_first_look;
  timing.sides = {{request_.start_stage, request_.start}};
  std::ranges::copy(rivals, std::back_inserter(timing.sides));
  // It takes two sides to measure anything.
  if (rivals.empty()) timing.sides.push_back({"the same", request_.start});
  timing.has_rivals = true;
  const Json result = step(fmt::format("first look at {}", rivals.size()), [&] {
    Outputs outputs;
    const Findings problems = findings_of([&] {
      quietly("looking at where the time goes", timing_runner_, [&] { outputs = measure(timing, scratch()); });
    });
    // A rival that fails is for the benchmark to report.
    if (!problems.empty() && std::ranges::count(rivals, problems[0].side, &NamedTree::name) > 0)
      return Json::object({{"failed", problems[0].side}});
    throw_if_error(problems);
    const Measurement& measurement = require_figure(outputs.measurement, "a measurement");
    const bool has_lost = !rivals.empty() && measurement.sides.back().speedup.ratio > 1;
    Json look = Json::object({{"leader", has_lost ? measurement.sides.back().stage : request_.start_stage}});
    // A score need have nothing to do with the time.
    if (const auto& breakdown = measurement.breakdown;
        breakdown && breakdown->not_sampled.empty() && measurement.method.clock != TimingMethod::Clock::score)
      look.set("breakdown", as_json(*breakdown));
    return look;
  });
  std::vector<NamedTree> healthy = rivals;
  std::erase_if(healthy, [&](const NamedTree& each) { return each.name == result["failed"].text(); });
  return result.has_key("failed") ? compare_with(healthy, timing) : result;
}

Json BuildArena::make_and_vet(const Strings& candidate, Outputs& outputs) {
  const Findings problems =
      findings_of([&] { outputs = maker_.make(variant_of(request_.levers, candidate), directory_of(candidate)); });
  if (const Finding* error = first_error(problems); error != nullptr) {
    if (error->is(codes::disk_full) || error->is(codes::system_error)) throw Failure(problems);
    return Json::object({{"objection", describe_failure(*error)}, {"misbehaved", error->is(codes::workload_failed)}});
  }
  VettingRequest request{request_.timing.bound, request_.timing.score.value_or(Score{}).pattern,
                         request_.start,        require_figure(outputs.tree, "its binaries"),
                         name_of(candidate),    {},
                         request_.limits};
  for (const auto& name : candidate) request.levers.push_back(&lever_named(request_.levers, name));
  const Vetting vetting = vet(request, scratch());
  return Json::object({{"objection", vetting.objection},
                       {"misbehaved", vetting.misbehaved},
                       {"tree", as_json(request.candidate)},
                       {"peak", vetting.peak_bytes},
                       {"start_peak", vetting.start_peak_bytes}});
}

std::string BuildArena::prepare(const Strings& candidate) {
  const std::string name = name_of(candidate);
  if (const auto known = prepared_.find(name); known != prepared_.end()) return known->second["objection"].text();
  const Json& result = prepared_[name] = step("make " + name, [&] {
    Json made;
    Outputs outputs;
    quietly("making " + name, workspace_.runner, [&] { made = make_and_vet(candidate, outputs); });
    return made;
  });
  const Variant variant = variant_of(request_.levers, candidate);
  if (result["objection"].text().empty() && variant.added_library.empty()) {
    const bool compiled = takes_a_compile(variant);
    const char* kind = variant.bolt_flags ? "bolt" : "link";
    seconds_by_kind_[compiled ? "compile" : kind] = result["seconds"].number() / (compiled ? builds_for(variant) : 1);
    compilations_.insert({variant.compilation(), variant.link_flags});
  }
  if (result["misbehaved"].boolean()) {
    findings_.push_back(warning(
        codes::lever_rejected, fmt::format("{} was rejected: {}", name, result["objection"].text()),
        "It is not in the result. The fault may be the program's own: try it under -fsanitize=address,undefined."));
  }
  return result["objection"].text();
}

// Under LTO, new flags for the link take about as long as a compile.
bool BuildArena::takes_a_compile(const Variant& variant) const {
  return !compilations_.contains({variant.compilation(), variant.link_flags});
}

double BuildArena::seconds_to_prepare(const Strings& candidate) const {
  const Variant variant = variant_of(request_.levers, candidate);
  if (prepared_.contains(name_of(candidate)) || !variant.added_library.empty()) return 0;
  const double building =
      takes_a_compile(variant) ? seconds_by_kind_.at("compile") * builds_for(variant) : seconds_by_kind_.at("link");
  return building + (variant.bolt_flags ? std::max(seconds_by_kind_.at("bolt"), 4 * seconds_per_run_) : 0);
}

Timings BuildArena::race(const std::vector<Strings>& candidates, size_t rounds) {
  MeasureRequest timing = request_.timing;
  timing.plan.rounds = rounds;
  Strings names;
  for (const auto& candidate : candidates) {
    const std::string& name = names.emplace_back(name_of(candidate));
    timing.sides.push_back({name, candidate.empty() ? request_.start : read_as<Tree>(prepared_.at(name)["tree"])});
  }
  const Json result = step(fmt::format("race {}: {}", ++races_, join(names, " ")), [&] {
    Json raced = Json::object();
    const Findings problems = findings_of([&] {
      Outputs outputs;
      quietly(fmt::format("racing {}, {}", candidates.size() == 2 ? names[1] : counted(names.size() - 1, "lever"),
                          counted(rounds, "round")),
              timing_runner_, [&] { outputs = measure(timing, scratch()); });
      const Measurement& measurement = require_figure(outputs.measurement, "a measurement");
      throw_if_error(measurement.output_findings);
      for (const auto& side : measurement.sides) raced.member("costs").push(measurement.costs(side));
    });
    const Finding* error = first_error(problems);
    if (error != nullptr && !error->is(codes::output_differs)) throw Failure(problems);
    if (error != nullptr) raced.set_all(Json::object({{"complaint", error->message}, {"side", error->side}}));
    return raced;
  });

  if (const auto guilty = prepared_.find(result["side"].text()); guilty != prepared_.end()) {
    guilty->second.set("objection", result["complaint"]);
    findings_.push_back(
        warning(codes::lever_rejected, fmt::format("{} was rejected: {}", guilty->first, result["complaint"].text()),
                "It is not in the result. It passed once before, so look for a race or for uninitialized memory."));
  }
  Timings timings;
  for (const auto& side : result["costs"].items()) {
    timings.emplace_back();
    for (const auto& cost : side.items()) timings.back().push_back(cost.number());
  }
  if (!timings.empty()) seconds_per_run_ = result["seconds"].number() / static_cast<double>(candidates.size() * rounds);
  return timings;
}

Outputs BuildArena::deliver(const Strings& candidate) {
  Outputs outputs;
  Json result;
  quietly("finishing " + name_of(candidate), workspace_.runner, [&] { result = make_and_vet(candidate, outputs); });
  if (const std::string& objection = result["objection"].text(); !objection.empty()) {
    fail(codes::lever_rejected, fmt::format("{} cannot be delivered: {}", name_of(candidate), objection),
         "Take the lever out of \"levers\", or search again with --redo.");
  }
  return outputs;
}

void BuildArena::remove_all_but(const Strings& candidate) const {
  for (const auto& directory : list_directory(workspace_.directory / "candidates")) {
    if (directory != directory_of(candidate)) remove_tree(directory);
  }
  maker_.remove_stages(!candidate.empty());
  remove_tree(workspace_.directory / "runs");
}

std::string BuildArena::memory_of(const Strings& candidate) const {
  const Json& result = prepared_.at(name_of(candidate));
  return fmt::format("{} of memory in place of {}", format_bytes(result["peak"].count()),
                     format_bytes(result["start_peak"].count()));
}

}  // namespace pgo
