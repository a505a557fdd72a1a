// The toolchain of each stage, found once.
#pragma once

#include "driver/engine/graph.hpp"
#include "driver/engine/record.hpp"

namespace pgo {

class Toolchains {
 public:
  explicit Toolchains(const Graph& graph) : graph_(graph) {}

  // Names a toolchain: the same for all stages that share it.
  std::string key_of(const Stage& stage) const { return graph_.toolchain_of(stage).key(); }
  // What all those stages need of it.
  Strings parts_for(const Stage& stage) const;
  bool is_built(const Stage& stage) const { return graph_.toolchain_of(stage).built_by.has_value(); }
  // For a candidate whose tools are missing, or whose compiler is another candidate's already.
  std::optional<std::string> why_unequipped(const Stage& stage) const;
  // Null if the stage uses no tools and none is found, or if its toolchain is not built yet. Throws missing-tool.
  const Toolchain* of(const Stage& stage, const Records& records);

 private:
  const Graph& graph_;
  std::map<std::string, Toolchain> found_;
  mutable std::map<std::string, std::optional<std::string>> lacks_;
};

}  // namespace pgo
