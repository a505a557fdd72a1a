// The stages of a recipe: read, checked, put in order, and solved for what each requires of the others.
#pragma once

#include "driver/engine/stage.hpp"

namespace pgo {

class Graph {
 public:
  // `llvm` replaces the recipe's own choice of an installed toolchain. Throws every mistake in the recipe at once.
  Graph(Recipe& recipe, const StageKinds& kinds, const std::string& llvm = {});

  const std::vector<const Stage*>& stages() const { return order_; }
  Strings names() const;
  bool has_stage(const std::string& name) const { return nodes_.contains(name); }
  const Stage& at(const std::string& name) const { return *nodes_.at(name).stage; }
  const Offer& offer_of(const Stage& stage) const { return solution_.at(stage.name()).offer; }

  // It may fail, or lack its tools, without failing the run.
  bool is_candidate(const Stage& stage) const { return solution_.at(stage.name()).is_candidate; }

  // A candidate that no stage reads, other than spare ones.
  bool is_spare(const Stage& stage) const { return is_candidate(stage) && !nodes_.at(stage.name()).is_read; }

  // Data edges: the stages whose artifacts it reads.
  Strings inputs_of(const Stage& stage) const;
  // Those, and the order edges: the stages that "after" names, for which it only waits.
  Strings prerequisites_of(const Stage& stage) const;
  // The stage itself, and all that it waits for, however indirectly.
  std::set<std::string> ancestors_of(const std::string& name) const;

  const ToolchainSpec& toolchain_of(const Stage& stage) const { return nodes_.at(stage.name()).toolchain; }
  const fs::path& project_source() const { return project_source_; }
  // What is doubtful about the recipe.
  const Findings& warnings() const { return warnings_; }

 private:
  struct Node {
    std::unique_ptr<Stage> stage;
    Uses uses;
    size_t position = 0;
    ToolchainSpec toolchain;
    bool is_read = false;
    // It cannot be connected, because of a mistake that has been reported.
    bool is_broken = false;
  };
  class NodeLinks;

  void complain(const Findings& findings);
  void check_unused_parts();
  void read_stages(const StageKinds& kinds);
  void check_references();
  void assign_toolchains(const std::string& llvm);
  void sort();
  void report_cycle(const std::map<std::string, size_t>& stuck);
  void connect(Node& node);
  void find_candidates();
  void solve_requirements();

  Recipe& recipe_;
  std::map<std::string, Node> nodes_;
  std::vector<const Stage*> order_;
  Solution solution_;
  fs::path project_source_;
  Findings warnings_;
};

}  // namespace pgo
