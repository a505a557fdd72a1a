// Which stage may start next.
#pragma once

#include <list>

#include "driver/engine/graph.hpp"

namespace pgo {

class Scheduler {
 public:
  // `stages` are in the graph's order.
  Scheduler(const Graph& graph, const std::vector<const Stage*>& stages)
      : graph_(graph), stages_(stages), waiting_(stages.begin(), stages.end()) {}

  // Hands out each stage once. Null if none can start until another has finished.
  const Stage* take_ready(const std::function<bool(const Stage&)>& can_start = {});
  bool has_ready() const;
  void finish(const Stage& stage) { finished_.insert(stage.name()); }

 private:
  bool is_ready(const Stage& stage) const;

  const Graph& graph_;
  std::vector<const Stage*> stages_;
  std::list<const Stage*> waiting_;
  std::set<std::string> finished_;
};

}  // namespace pgo
