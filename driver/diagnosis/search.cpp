#include "driver/diagnosis/search.hpp"

#include <cmath>
#include <set>

namespace pgo {

uint64_t first_failing(uint64_t passing, uint64_t failing, const std::function<bool(uint64_t)>& fails) {
  while (failing - passing > 1) {
    const uint64_t middle = passing + ((failing - passing) / 2);
    (fails(middle) ? failing : passing) = middle;
  }
  return failing;
}

std::optional<Strings> minimal_failing_subset(const Strings& items, const std::function<bool(const Strings&)>& fails) {
  constexpr size_t most = 8;
  Strings needed;
  const auto fails_with_first = [&](uint64_t count) {
    Strings chosen(items.begin(), items.begin() + static_cast<ptrdiff_t>(count));
    append(chosen, needed);
    return fails(chosen);
  };
  // The last item of the shortest failing prefix is needed. Any others lie before it.
  for (uint64_t candidates = items.size(); candidates > 0;) {
    if (needed.size() == most) return std::nullopt;
    candidates = first_failing(0, candidates, fails_with_first) - 1;
    if (candidates == 0 && needed.empty() && fails({})) break;
    needed.insert(needed.begin(), items[candidates]);
    if (candidates > 0 && fails(needed)) break;
  }
  return needed;
}

size_t passes_needed(size_t failures, size_t runs) {
  constexpr double risk = 0.001;
  constexpr double most = 200;
  if (failures == runs) return 1;
  // The share of failures is itself a guess, so it is taken to be lower than it looked.
  const double share = 0.7 * static_cast<double>(std::max<size_t>(failures, 1)) / static_cast<double>(runs);
  return static_cast<size_t>(std::min(most, std::ceil(std::log(risk) / std::log(1 - share))));
}

Strings all_but(const Strings& items, const Strings& left_out) {
  const std::set<std::string> unwanted(left_out.begin(), left_out.end());
  Strings rest = items;
  std::erase_if(rest, [&](const std::string& item) { return unwanted.contains(item); });
  return rest;
}

}  // namespace pgo
