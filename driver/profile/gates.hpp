// The gates on profiles. A default rejects what is surely useless and warns of the doubtful; a limit that the recipe
// sets is the only one that counts.
#pragma once

#include "driver/model/profile.hpp"
#include "driver/recipe/fields.hpp"

namespace pgo {

// A limit, or `false`.
struct Gate {
  bool on = true;
  std::optional<double> limit;

  static Gate read(const Fields& gates, std::string_view key, double least, double most);
};

// Did the profile see enough?
class CoverageGates {
 public:
  CoverageGates() = default;
  explicit CoverageGates(const Fields& stage);
  Findings judge(const Profile& profile) const;

 private:
  Gate min_functions_;
  Gate min_samples_;
  Strings required_;
};

// How much of a profile no longer fits the code, weighted by counts.
class Staleness {
 public:
  void add(const FunctionCount& function, bool fits);
  // For counts that fit by name, but not in detail.
  void add_misfit(double count) { stale_ += count; }
  Fit fit() const { return {total_ > 0 ? stale_ / total_ : 0, hot_functions(by_function(lost_))}; }

 private:
  double total_ = 0;
  double stale_ = 0;
  ProfileCounts lost_;
};

class StaleGate {
 public:
  StaleGate() = default;
  explicit StaleGate(const Fields& gates) : gate_(Gate::read(gates, "max_stale", 0, 1)) {}
  // Whether even a profile that fits nothing would pass.
  bool is_open() const { return !gate_.on || gate_.limit.value_or(0) >= 1; }
  Findings judge(const Fit& fit) const;

 private:
  Gate gate_;
};

}  // namespace pgo
