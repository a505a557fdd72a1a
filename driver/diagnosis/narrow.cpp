// From the change that breaks a stage to the files, the functions and the pass.
#include <ranges>

#include "driver/compiler/compiler.hpp"
#include "driver/diagnosis/search.hpp"
#include "driver/diagnosis/steps.hpp"
#include "driver/engine/rehearsal.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/profile/profile_data.hpp"
#include "driver/profile/subset.hpp"
#include "driver/util/process.hpp"

namespace pgo {
namespace {

// With more separate faults than this, the change as a whole is to blame.
constexpr size_t most_faults = 8;

// Parts of the program, such as files or functions, that can each be excluded from the change.
struct Parts {
  std::string noun;
  Strings all;
  std::function<Json(const Strings& spared)> sparing;
  // Sorts the parts so that the best one to exclude comes first.
  std::function<Strings(Strings)> ranked = [](Strings names) { return names; };
};

struct Narrowed {
  Strings first_fault;  // the parts that together cause the first fault
  Strings all_faults;
  Strings spared;  // with these it passes; empty if no such parts were found
};

// Of the `functions` of a profile, those that were compiled in the named files; all of them if that is not known.
Strings compiled_in(const BuildFiles& files, const Strings& names, const Strings& functions) {
  std::set<std::string, std::less<>> listed;
  for (const auto& name : names) {
    for (const auto& command : files.at(name)) {
      const std::string list = read_if_exists(function_list_of(command.object));
      for (const auto line : split_lines(list)) listed.emplace(bare_symbol(line.substr(line.find(' ') + 1)));
    }
  }
  std::set<std::string> found;
  for (const auto& function : functions) {
    if (listed.empty() || listed.contains(bare_symbol(function))) found.emplace(bare_symbol(function));
  }
  return {found.begin(), found.end()};
}

// A file that the others call comes first: leaving it out also guards callers that the check never runs.
Strings callees_first(const BuildFiles& files, Strings names, const Toolchain& toolchain) {
  const auto symbols = [&](const std::string& name, const char* which) {
    std::set<std::string> found;
    for (const auto& command : files.at(name)) {
      const std::string list =
          query_program({toolchain.tool("llvm-nm"), "-j", "-g", which, command.object}).value_or("");
      for (const auto symbol : split_lines(list)) found.emplace(symbol.substr(0, symbol.find('@')));
    }
    return found;
  };
  std::map<std::string, std::set<std::string>> defined;
  for (const auto& name : names) defined[name] = symbols(name, "--defined-only");
  std::map<std::string, int> callers_less_callees;
  for (const auto& caller : names) {
    const std::set<std::string> used = symbols(caller, "--undefined-only");
    for (const auto& callee : names) {
      if (std::ranges::none_of(defined[callee], [&](const auto& symbol) { return used.contains(symbol); })) continue;
      ++callers_less_callees[callee];
      --callers_less_callees[caller];
    }
  }
  std::ranges::sort(names, std::greater(), [&](const std::string& name) { return callers_less_callees[name]; });
  return names;
}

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

// The patch that runs only the first `count` passes on each of the files.
Json limiting_passes(const Suspect& suspect, const Strings& files, uint64_t count) {
  Json names = Json::array();
  for (const auto& file : files) names.push(Rehearsal::literal(file));
  return suspect.setting("exclude", Json::object({{"passes", Json::object({{"after", count}, {"files", names}})}}));
}

Json limiting_link_passes(const Suspect& suspect, uint64_t count) {
  const Json& own = suspect.keys();
  Json flags = (own.has_key("link_flags") ? own : suspect.run.recipe().json()["project"])["link_flags"];
  flags.push(fmt::format("-Wl,-mllvm,-opt-bisect-limit={}", count));
  // Threads would number the passes differently each time.
  flags.push("-Wl,--thinlto-jobs=1");
  return suspect.setting("link_flags", flags);
}

// With -opt-bisect-limit=N, LLVM numbers the passes that it could do without, and skips all after the Nth.
// Names the pass that the culprit's smallest failing patch needs, and returns its number. Nothing if it needs none.
std::optional<uint64_t> find_pass(const Suspect& suspect, const Strings& files, Culprit& culprit) {
  Trials& trials = suspect.trials;
  const fs::path directory = trials.work().stage(suspect.stage);
  const bool is_in_link = culprit.change.name == changes::lto;
  Json setting = culprit.smallest_failing;
  // Under LTO, the link would run the skipped passes after all.
  if (!is_in_link) apply_patch(setting, suspect.excluding("lto", files));
  const auto trial_with = [&](uint64_t limit, std::string label) {
    // A module that comes from ThinLTO's cache would not be counted.
    remove_tree(directory / "lto-cache");
    const Json limiting = is_in_link ? limiting_link_passes(suspect, limit) : limiting_passes(suspect, files, limit);
    return suspect.trial(std::move(label), combined(setting, limiting));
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
  culprit.pass = passes[number];
  return number;
}

// Takes the patch as the cure if the whole build passes with it.
bool try_cure(const Suspect& suspect, const Json& patch, const Strings& spared, Culprit& culprit) {
  const Json cure = combined(culprit.base(), patch);
  if (!suspect.trials.passes(suspect.trial("all but " + join_some(spared, 3), cure))) return false;
  if (std::ranges::all_of(culprit.others, &Change::is_dispensable)) {
    culprit.cure = cure;
    culprit.cure_spares = spared;
  }
  return true;
}

// Makes the culprit's smallest failing patch smaller still.
Narrowed search_among(const Parts& parts, const Suspect& suspect, Culprit& culprit) {
  const Json setting = culprit.smallest_failing;
  const auto only = [&](const Strings& kept) { return combined(setting, parts.sparing(all_but(parts.all, kept))); };
  const auto fails = [&](const Strings& kept) {
    return suspect.trials.fails(suspect.trial(
        fmt::format("{} on {} of {}", culprit.change.words, kept.size(), counted(parts.all.size(), parts.noun)),
        only(kept)));
  };
  Narrowed found;
  for (Strings spared; spared.size() < most_faults;) {
    const Strings rest = all_but(parts.all, spared);
    if (!spared.empty() && !fails(rest)) break;
    const Strings fault = minimal_failing_subset(rest, fails).value_or(Strings{});
    // A verdict that came by chance would have led the search astray.
    if (fault.empty() || !fails(fault)) break;
    if (found.first_fault.empty()) {
      found.first_fault = fault;
      culprit.smallest_failing = only(fault);
    }
    const Strings ranked = parts.ranked(fault);
    for (const auto& part : ranked) add_once(found.all_faults, part);
    for (const auto& part : ranked) {
      Strings more = spared;
      more.push_back(part);
      if (!try_cure(suspect, parts.sparing(more), more, culprit)) continue;
      found.spared = more;
      return found;
    }
    spared.push_back(ranked.front());
  }
  return found;
}

void narrow_functions(const Suspect& suspect, const std::string& list, Strings functions, Culprit& culprit) {
  const auto sparing = [&](const Strings& names) { return suspect.excluding(list, names); };
  culprit.functions = search_among({"function", std::move(functions), sparing}, suspect, culprit).all_faults;
}

Strings functions_under_bolt(const Suspect& suspect) {
  std::set<std::string, std::less<>> functions;
  for (const auto& binary : suspect.input_of_bolt().optimized()) functions.merge(function_names(binary.file));
  functions.erase("");
  return {functions.begin(), functions.end()};
}

Strings profiled_functions(const Profile& profile, const Toolchain& toolchain, Session& run) {
  Progress silence;
  Runner runner(run.work().trials() / "logs", silence, 1);
  if (!toolchain.profile_tool().empty())
    return functions_in(profile, {run.work().trials(), run.work().shared(), &toolchain, runner, run.hashes()});
  Strings functions;
  std::ranges::transform(profile.counts(), std::back_inserter(functions), &FunctionCount::name);
  return functions;
}

void narrow_build(const Suspect& suspect, bool wants_pass, Culprit& culprit) {
  const std::string& change = culprit.change.name;
  const Toolchain& toolchain = *suspect.toolchain();
  const bool can_limit_passes = Compiler::of(toolchain.compiler()).traits().has_llvm_back_end;
  if (!can_limit_passes && change == changes::compiler) return;
  const BuildFiles files = suspect.files_in(suspect.run.work());
  const auto all = std::views::keys(files);
  const auto sparing = [&](const Strings& names) {
    if (change == changes::compiler) return limiting_passes(suspect, names, 0);
    return suspect.excluding(change == changes::lto ? "lto" : "profile", names);
  };
  const auto ranked = [&](Strings names) { return callees_first(files, std::move(names), toolchain); };
  const Narrowed found = search_among({"file", Strings(all.begin(), all.end()), sparing, ranked}, suspect, culprit);
  culprit.files = found.all_faults;
  if (found.first_fault.empty()) return;

  if (const Profile* profile = suspect.profile(); profile != nullptr && change == changes::profile) {
    const Strings functions = profiled_functions(*profile, toolchain, suspect.run);
    narrow_functions(suspect, "profile_functions", compiled_in(files, found.first_fault, functions), culprit);
  }
  if (change == changes::compiler) {
    culprit.smallest_failing = culprit.base();
    const auto pass = found.spared.empty() ? std::nullopt : find_pass(suspect, found.spared, culprit);
    // The passes before the faulty one can stay.
    if (pass) try_cure(suspect, limiting_passes(suspect, found.spared, *pass - 1), found.spared, culprit);
  } else if (wants_pass && can_limit_passes) {
    find_pass(suspect, found.first_fault, culprit);
  }
}

}  // namespace

void narrow(const Suspect& suspect, bool wants_pass, Culprit& culprit) {
  if (culprit.change.name == changes::bolt)
    narrow_functions(suspect, "bolt", functions_under_bolt(suspect), culprit);
  else if (has({changes::lto, changes::profile, changes::instrumentation, changes::compiler}, culprit.change.name))
    narrow_build(suspect, wants_pass, culprit);
}

}  // namespace pgo
