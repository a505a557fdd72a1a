#include "driver/engine/scheduler.hpp"

#include <algorithm>

namespace pgo {

bool Scheduler::is_ready(const Stage& stage) const {
  for (const auto& name : graph_.prerequisites_of(stage)) {
    if (!finished_.contains(name)) return false;
  }
  // Stages may run side by side, and the order must still keep two promises: an install waits for whatever can reject
  // it, and any stage waits for an earlier command that may write its inputs.
  for (const Stage* earlier : stages_) {
    if (earlier == &stage) break;
    const bool must_end_first =
        earlier->traits().priority < stage.traits().priority || earlier->traits().writes_anywhere;
    if (must_end_first && !finished_.contains(earlier->name())) return false;
  }
  return true;
}

bool Scheduler::has_ready() const {
  return std::ranges::any_of(waiting_, [&](const Stage* stage) { return is_ready(*stage); });
}

const Stage* Scheduler::take_ready(const std::function<bool(const Stage&)>& can_start) {
  const auto next = std::ranges::find_if(
      waiting_, [&](const Stage* stage) { return (!can_start || can_start(*stage)) && is_ready(*stage); });
  if (next == waiting_.end()) return nullptr;
  const Stage* stage = *next;
  waiting_.erase(next);
  return stage;
}

}  // namespace pgo
