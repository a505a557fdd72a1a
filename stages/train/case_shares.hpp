// What each case of a training means to its profile: how much it weighs, and whether it reaches code of its own.
#pragma once

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>

#include "driver/workload/workload.hpp"

namespace pgo {

class CaseShares {
 public:
  // The factor for a case's counts. With `is_balanced`, all that the case has brought so far decides it.
  uint64_t weigh(const std::vector<Case>& cases, size_t index, uint64_t count, bool is_balanced) {
    if (!is_balanced || cases.size() < 2 || count == 0) return cases[index].weight;
    counts_[index] += count;
    return weights_[index] = cases[index].weight * std::max<uint64_t>(1, even_count / counts_[index]);
  }
  uint64_t weight_of(const std::vector<Case>& cases, size_t index) const {
    return weights_.contains(index) ? weights_.at(index) : cases[index].weight;
  }

  void reach(size_t index, uint64_t counter) {
    size_t& first = first_to_reach_.try_emplace(counter, index).first->second;
    first = std::min(first, index);
  }
  // The cases that reach code which no earlier one does. Together they reach all that the training did.
  std::set<size_t> telling() const {
    const auto cases = first_to_reach_ | std::views::values;
    return {cases.begin(), cases.end()};
  }

 private:
  // A few seconds of work. It is fixed, so that no weight depends on the order in which the cases end.
  static constexpr uint64_t even_count = uint64_t{1} << 32U;

  std::map<size_t, uint64_t> counts_;
  std::map<size_t, uint64_t> weights_;
  std::unordered_map<uint64_t, size_t> first_to_reach_;
};

}  // namespace pgo
