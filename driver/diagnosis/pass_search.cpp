#include "driver/diagnosis/pass_search.hpp"

#include "driver/diagnosis/search.hpp"
#include "driver/diagnosis/undo.hpp"
#include "driver/engine/rehearsal.hpp"

namespace pgo {
namespace {

// Where several compiles or links each number their passes, the first one's names are taken.
std::map<uint64_t, std::string> passes_in(const fs::path& log) {
  std::map<uint64_t, std::string> passes;
  if (!is_file(log)) return passes;
  for_each_line(log, [&](std::string_view line) {
    if (const auto number = parse_integer<uint64_t>(between(line, "BISECT: running pass (", ")")))
      passes.try_emplace(*number, between(line, ") ", "\n"));
  });
  return passes;
}

std::optional<FaultyPass> search_passes(const Suspect& suspect, const std::function<Json(uint64_t)>& limiting,
                                        Trials& trials) {
  const fs::path directory = trials.work().stage(suspect.stage);
  const auto trial_with = [&](uint64_t limit, std::string label) {
    // A module that comes from ThinLTO's cache would not be counted.
    remove_tree(directory / "lto-cache");
    return suspect.trial(std::move(label), limiting(limit));
  };
  // `perform` ignores known verdicts, so the next trial has something to rebuild and prints its passes.
  if (trials.perform(trial_with(0, "no optional pass")).verdict != TrialVerdict::passes) return std::nullopt;
  if (trials.perform(trial_with(INT32_MAX, "all passes")).verdict != TrialVerdict::fails) return std::nullopt;
  std::map<uint64_t, std::string> passes = passes_in(directory / "logs/build.log");
  if (passes.empty()) return std::nullopt;
  const uint64_t count = passes.rbegin()->first;
  const uint64_t number = first_failing(0, count, [&](uint64_t limit) {
    return trials.fails(trial_with(limit, fmt::format("{} of {} passes", limit, count)));
  });
  return FaultyPass{number, passes[number]};
}

}  // namespace

Json limiting_passes(const std::string& stage, const Strings& files, uint64_t count) {
  Json names = Json::array();
  for (const auto& file : files) names.push(Rehearsal::literal(file));
  const Json passes = Json::object({{"after", count}, {"files", names}});
  return stage_patch(stage, Json::object({{"exclude", Json::object({{"passes", passes}})}}));
}

std::optional<FaultyPass> find_link_pass(Session& run, const Suspect& suspect, const Json& setting, Trials& trials) {
  const Json& own = run.recipe().json()["stages"][suspect.stage];
  const Json usual = (own.has_key("link_flags") ? own : run.recipe().json()["project"])["link_flags"];
  const auto limiting = [&](uint64_t limit) {
    Json flags = usual;
    flags.push(fmt::format("-Wl,-mllvm,-opt-bisect-limit={}", limit));
    // Threads would number the passes differently each time.
    flags.push("-Wl,--thinlto-jobs=1");
    return combined(setting, stage_patch(suspect.stage, Json::object({{"link_flags", flags}})));
  };
  return search_passes(suspect, limiting, trials);
}

std::optional<FaultyPass> find_compile_pass(Session& run, const Suspect& suspect, const Json& setting,
                                            const Strings& files, Trials& trials) {
  // Under LTO, the link would run the skipped passes after all.
  const Json compiled_whole = combined(setting, excluding(run, suspect.stage, "lto", files));
  return search_passes(
      suspect, [&](uint64_t limit) { return combined(compiled_whole, limiting_passes(suspect.stage, files, limit)); },
      trials);
}

}  // namespace pgo
