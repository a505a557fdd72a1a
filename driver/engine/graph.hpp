// The stages of a recipe: read, checked, put in order and connected.
#pragma once

#include "driver/engine/stage.hpp"

namespace pgo {

class Graph {
 public:
  // `llvm` replaces the recipe's own choice of an installed toolchain. Throws every mistake in the recipe at once.
  Graph(Recipe& recipe, const StageKinds& kinds, const std::string& llvm = {});

  const std::vector<Stage*>& stages() const { return order_; }
  Strings names() const;
  Stage* find(const std::string& name) const;
  Stage& at(const std::string& name) const { return *nodes_.at(name).stage; }
  const std::vector<Reference>& references(const Stage& stage) const { return nodes_.at(stage.name()).uses.stages; }
  // The stages that must have ended before it starts.
  Strings prerequisites(const Stage& stage) const;
  // The stage itself, and all that it waits for, however indirectly.
  std::set<std::string> ancestors_of(const std::string& name) const;
  const ToolchainWish& toolchain_of(const Stage& stage) const { return nodes_.at(stage.name()).toolchain; }
  const fs::path& project_source() const { return project_source_; }
  // What is doubtful about the recipe.
  const Findings& warnings() const { return warnings_; }

  // For stages, as they connect.
  void complain(const Findings& findings);

 private:
  struct Node {
    std::unique_ptr<Stage> stage;
    Uses uses;
    size_t position = 0;
    ToolchainWish toolchain;
  };

  void check_unused_parts();
  void read_stages(const StageKinds& kinds);
  void check_references();
  void assign_toolchains(const std::string& llvm);
  void sort();
  void report_cycle(const std::set<std::string>& stuck);
  void connect(Node& node);

  Recipe& recipe_;
  std::map<std::string, Node> nodes_;
  std::vector<Stage*> order_;
  fs::path project_source_;
  Findings warnings_;
  // Stages that cannot be connected, because of a mistake that has been reported.
  std::set<std::string> broken_;
};

}  // namespace pgo
