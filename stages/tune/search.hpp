// Which levers to keep. This is the reasoning alone: an Arena makes and times the candidates.
//
// First each lever is raced by itself, only to pick the promising ones. Each of those then meets the best candidate so
// far in a duel of new rounds, so that the luck that got it picked does not count.
#pragma once

#include "driver/util/json.hpp"
#include "driver/util/paired_timing.hpp"
#include "stages/tune/levers.hpp"

namespace pgo {

// A candidate is the names of its levers.
class Arena {
 public:
  virtual ~Arena() = default;

  // Makes the candidate, and checks it. Returns why it is out; empty if it is not.
  virtual std::string prepare(const Strings& candidate) = 0;
  // Costs by candidate, then by round. Empty if one of them misbehaved, and `prepare` now says which.
  virtual Timings race(const std::vector<Strings>& candidates, size_t rounds) = 0;

  virtual double seconds_spent() const = 0;
  // Estimates.
  virtual double seconds_per_run() const = 0;
  virtual double seconds_to_prepare(const Strings& candidate) const = 0;
};

struct LeverResult {
  enum class Fate : uint8_t { kept, dropped, offered, out, untried };

  std::string name;
  Fate fate = Fate::untried;
  std::string reason = {};
  // Over the best candidate so far, or over the starting build for a lever that had no duel.
  std::optional<Speedup> speedup = {};

  // The budget had no room for it.
  bool lacked_time = false;

  Json to_json() const;
};

struct TuningChoice {
  Strings levers = {};
  std::vector<LeverResult> results = {};
  bool ran_out_of_time = false;
};

struct SearchPlan {
  Strings allow = {};  // "march" without its value
  double budget = 0;
  // It is one step of a larger race, in which BOLT alone has a stage of its own.
  bool is_in_a_race = false;
  // Of the starting build. Without it, any lever may be worth offering.
  std::optional<TimeSplit> time = {};
};

TuningChoice search_levers(const Levers& levers, const SearchPlan& plan, Arena& arena);

}  // namespace pgo
