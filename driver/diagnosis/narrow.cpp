#include "driver/diagnosis/narrow.hpp"

#include "driver/compiler/compiler.hpp"
#include "driver/diagnosis/parts.hpp"
#include "driver/diagnosis/pass_search.hpp"
#include "driver/diagnosis/search.hpp"
#include "driver/diagnosis/undo.hpp"
#include "driver/profile/subset.hpp"
#include "driver/tools/bolt_selection.hpp"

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

class Narrowing {
 public:
  Narrowing(Session& run, const Suspect& suspect, Trials& trials, Culprit& culprit)
      : run_(run), suspect_(suspect), trials_(trials), culprit_(culprit) {}

  void under_bolt() {
    std::set<std::string> functions;
    for (const auto& binary : input_of_bolt(run_, suspect_.stage).optimized())
      std::ranges::copy(bolt::functions_of(binary.file), std::inserter(functions, functions.end()));
    const Parts parts{"function", {functions.begin(), functions.end()}, sparing_from("bolt")};
    culprit_.functions = search(parts, culprit_.base()).all_faults;
  }

  void in_build(bool wants_pass) {
    const Stage& stage = run_.graph().at(suspect_.stage);
    const Toolchain& toolchain = *run_.toolchains().of(stage, run_.records());
    const bool can_limit_passes = Compiler::of(toolchain.compiler()).traits().has_llvm_back_end;
    if (!can_limit_passes && is(changes::compiler)) return;
    const BuildFiles files(run_.work().stage(stage.name()));
    Parts parts{"file", files.names(), sparing_from(is(changes::lto) ? "lto" : "profile"),
                [&](Strings names) { return files.callees_first(std::move(names), toolchain); }};
    if (is(changes::compiler))
      parts.sparing = [&](const Strings& names) { return limiting_passes(stage.name(), names, 0); };
    const Narrowed found = search(parts, culprit_.base());
    culprit_.files = found.all_faults;
    if (found.first_fault.empty()) return;

    if (is(changes::profile)) in_profile(files, found.first_fault, toolchain);
    if (is(changes::compiler))
      in_optimizer(found.spared);
    else if (wants_pass && can_limit_passes)
      name_pass(found.first_fault);
  }

 private:
  bool is(const char* change) const { return culprit_.change.name == change; }

  std::function<Json(const Strings&)> sparing_from(const std::string& list) const {
    return [this, list](const Strings& names) { return excluding(run_, suspect_.stage, list, names); };
  }

  // Takes the patch as the cure if the whole build passes with it.
  bool try_cure(const Json& patch, const Strings& spared) {
    const Json cure = combined(culprit_.base(), patch);
    if (!trials_.passes(suspect_.trial(fmt::format("all but {}", join_some(spared, 3)), cure))) return false;
    if (std::ranges::all_of(culprit_.others, &Change::is_dispensable)) {
      culprit_.cure = cure;
      culprit_.cure_spares = spared;
    }
    return true;
  }

  // `setting` is a patch under which it is known to fail.
  Narrowed search(const Parts& parts, const Json& setting) {
    const auto only = [&](const Strings& kept) { return combined(setting, parts.sparing(all_but(parts.all, kept))); };
    const auto fails = [&](const Strings& kept) {
      return trials_.fails(suspect_.trial(
          fmt::format("{} on {} of {}", culprit_.change.words, kept.size(), counted(parts.all.size(), parts.noun)),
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
        culprit_.smallest_failing = only(fault);
      }
      const Strings ranked = parts.ranked(fault);
      for (const auto& part : ranked) add_once(found.all_faults, part);
      for (const auto& part : ranked) {
        Strings more = spared;
        more.push_back(part);
        if (!try_cure(parts.sparing(more), more)) continue;
        found.spared = more;
        return found;
      }
      spared.push_back(ranked.front());
    }
    return found;
  }

  void in_profile(const BuildFiles& files, const Strings& guilty, const Toolchain& toolchain) {
    const Profile* profile = profile_of(run_, suspect_.stage);
    if (profile == nullptr) return;
    Progress silence;
    Runner runner(run_.work().trials() / "logs", silence, 1);
    Strings functions;
    if (toolchain.profile_tool().empty())
      std::ranges::transform(profile->counts(), std::back_inserter(functions), &FunctionCount::name);
    else
      functions =
          functions_in(*profile, {run_.work().trials(), run_.work().shared(), &toolchain, runner, run_.hashes()});
    const Json setting = culprit_.smallest_failing;
    culprit_.functions =
        search({"function", files.compiled_in(guilty, functions), sparing_from("profile_functions")}, setting)
            .all_faults;
  }

  void name_pass(const Strings& files) {
    const auto found = is(changes::lto) ? find_link_pass(run_, suspect_, culprit_.smallest_failing, trials_)
                                        : find_compile_pass(run_, suspect_, culprit_.smallest_failing, files, trials_);
    if (found) culprit_.pass = found->description;
  }

  // The passes before the faulty one can stay.
  void in_optimizer(const Strings& spared) {
    culprit_.smallest_failing = culprit_.base();
    const auto found =
        spared.empty() ? std::nullopt : find_compile_pass(run_, suspect_, culprit_.base(), spared, trials_);
    if (!found) return;
    culprit_.pass = found->description;
    try_cure(limiting_passes(suspect_.stage, spared, found->number - 1), spared);
  }

  Session& run_;
  const Suspect& suspect_;
  Trials& trials_;
  Culprit& culprit_;
};

}  // namespace

void narrow(Session& run, const Suspect& suspect, bool wants_pass, Trials& trials, Culprit& culprit) {
  Narrowing narrowing(run, suspect, trials, culprit);
  if (culprit.change.name == changes::bolt)
    narrowing.under_bolt();
  else if (has({changes::lto, changes::profile, changes::instrumentation, changes::compiler}, culprit.change.name))
    narrowing.in_build(wants_pass);
}

}  // namespace pgo
