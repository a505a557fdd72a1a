#include "driver/engine/graph.hpp"

#include <algorithm>
#include <ranges>

namespace pgo {
namespace {

constexpr size_t most_stages = 1000;

}  // namespace

class Graph::NodeLinks : public Links {
 public:
  NodeLinks(Graph& graph, Node& node) : graph_(graph), node_(node) {}

  const TreeOffer& tree(const std::string& stage) override {
    return require(input(stage, Reference::Wants::binaries).tree, stage);
  }
  const ProfileOffer& profile(const std::string& stage) override {
    return require(input(stage, Reference::Wants::profile).profile, stage);
  }
  std::map<std::string, MeasurementOffer> measurements_of(const Strings& stages) override {
    std::map<std::string, MeasurementOffer> found;
    for (const auto& [name, solved] : graph_.solution_) {
      const Strings& sides = solved.offer.measurement.sides;
      if (std::ranges::find_first_of(sides, stages) != sides.end())
        found[name] = input(name, Reference::Wants::result).measurement;
    }
    return found;
  }
  void use(const Workload& workload) override {
    for (const auto& reference : workload.references) input(reference.stage, reference.wants);
  }
  void use_inputs_of(const std::string& stage) override {
    for (const auto& name : graph_.inputs_of(graph_.at(stage))) input(name, Reference::Wants::result);
  }

  void use_toolchain_of(const std::string& stage) override {
    if (node_.stage->own_toolchain()) return;
    node_.toolchain = graph_.nodes_.at(stage).toolchain;
    if (node_.toolchain.built_by) input(node_.toolchain.built_by->stage, Reference::Wants::binaries);
  }
  const ToolchainSpec& toolchain() const override { return node_.toolchain; }
  void complain(const Findings& findings) override { graph_.complain(findings); }

 private:
  template <typename Artifact>
  static const Artifact& require(const std::optional<Artifact>& offered, const std::string& stage) {
    if (!offered) throw std::logic_error(fmt::format("the stage \"{}\" does not offer what is asked of it", stage));
    return *offered;
  }

  // Only a stage that is connected already has an offer, so the new edge cannot upset the order.
  const Offer& input(const std::string& stage, Reference::Wants wants) {
    node_.uses.stages.push_back({stage, node_.stage->where(), wants});
    return graph_.solution_.at(stage).offer;
  }

  Graph& graph_;
  Node& node_;
};

Graph::Graph(Recipe& recipe, const StageKinds& kinds, const std::string& llvm) : recipe_(recipe) {
  check_unused_parts();
  read_stages(kinds);
  assign_toolchains(llvm);
  check_references();
  sort();
  for (const Stage* stage : order_) connect(nodes_.at(stage->name()));
  throw_if_error(recipe_.all_findings());
  find_candidates();
  solve_requirements();
}

Strings Graph::names() const {
  Strings all;
  for (const Stage* stage : order_) all.push_back(stage->name());
  return all;
}

Strings Graph::inputs_of(const Stage& stage) const {
  Strings names;
  for (const auto& reference : nodes_.at(stage.name()).uses.stages) {
    if (reference.wants != Reference::Wants::order) add_once(names, reference.stage);
  }
  return names;
}

Strings Graph::prerequisites_of(const Stage& stage) const {
  Strings names;
  for (const auto& reference : nodes_.at(stage.name()).uses.stages) add_once(names, reference.stage);
  return names;
}

void Graph::complain(const Findings& findings) {
  for (const auto& finding : findings) {
    if (finding.severity == Severity::error)
      recipe_.complain(finding);
    else if (std::ranges::find(warnings_, finding.message, &Finding::message) == warnings_.end())
      warnings_.push_back(finding);
  }
}

// A mistake counts even in a part that no stage uses today.
void Graph::check_unused_parts() {
  Uses ignored;
  const Fields top = recipe_.fields(ignored);
  const Fields project = top.object("project", "project");
  project_source_ = read_project(project, project).source.path();
  for (const auto& name : top.map("workloads").keys()) read_workload(top, name);
}

void Graph::read_stages(const StageKinds& kinds) {
  Strings kind_names;
  for (const auto& [name, factory] : kinds) kind_names.push_back(name);
  Uses ignored;
  const Fields all = recipe_.fields(ignored).map("stages");
  const Strings names = all.keys();
  if (names.empty() || names.size() > most_stages) {
    all.complain("", fmt::format("a recipe needs from 1 to {} stages", most_stages),
                 names.empty() ? R"(Add "extends": "pgo-bolt", or write "stages".)" : "Split the recipe.");
    return;
  }
  for (const auto& name : names) {
    if (!is_plain_name(name))
      all.complain(name, "is not a valid name for a stage", "Use up to 64 letters, digits, - and _.");
    // Its keys cannot be checked until its kind is known.
    const Fields untyped = all.map(name);
    const bool has_kind = untyped.require("kind", fmt::format("Add one of: {}.", join(kind_names, ", ")));
    const auto kind = has_kind ? untyped.choice("kind", kind_names) : std::nullopt;
    if (!kind) continue;
    Node& node = nodes_[name];
    node.position = nodes_.size();
    node.stage = kinds.at(*kind)(name, recipe_.fields(node.uses).map("stages").object(name, *kind + "_stage"));
    complain(node.uses.unset_params);
  }
}

std::set<std::string> Graph::ancestors_of(const std::string& name) const {
  std::set<std::string> found{name};
  for (Strings open{name}; !open.empty();) {
    const auto node = nodes_.find(open.back());
    open.pop_back();
    if (node == nodes_.end()) continue;
    for (const auto& reference : node->second.uses.stages) {
      if (found.insert(reference.stage).second) open.push_back(reference.stage);
    }
  }
  return found;
}

void Graph::assign_toolchains(const std::string& llvm) {
  Uses uses;
  const ToolchainSpec general = read_toolchain(recipe_.fields(uses)).value_or(ToolchainSpec{});
  if (llvm.empty()) complain(uses.unset_params);
  const ToolchainSpec installed{general.installed.overridden_by(ToolchainRequest::parse(llvm))};
  // The stage that builds the toolchain, and those that it waits for, need another.
  const auto before_toolchain = general.built_by ? ancestors_of(general.built_by->stage) : std::set<std::string>{};
  for (auto& [name, node] : nodes_) {
    const bool uses_built = general.built_by && !before_toolchain.contains(name);
    node.toolchain = node.stage->own_toolchain().value_or(uses_built ? general : installed);
    node.toolchain = node.toolchain.completed_by(installed);
    if (node.toolchain.built_by) node.uses.stages.push_back(*node.toolchain.built_by);
  }
}

void Graph::check_references() {
  Strings known;
  for (const auto& [name, node] : nodes_) known.push_back(name);
  const Json& written = recipe_.json()["stages"];
  const auto is_missing = [&](const Reference& reference) { return !nodes_.contains(reference.stage); };
  for (auto& [name, node] : nodes_) {
    for (const auto& [stage, where, wants] : node.uses.stages) {
      // A stage of no known kind has been reported already.
      if (!written[stage].is_null()) continue;
      if (written.has_key(stage))
        complain({where.complaint(fmt::format("the stage \"{}\" was removed", stage),
                                  fmt::format("Name another stage here, or remove \"{}\" too.", name))});
      else
        complain({where.complaint(fmt::format("there is no stage \"{}\"", stage), suggest(stage, known))});
    }
    node.is_broken = std::erase_if(node.uses.stages, is_missing) > 0;
  }
}

void Graph::sort() {
  std::map<std::string, size_t> waiting;
  std::map<std::string, Strings> followers;
  std::set<std::tuple<Traits::Priority, size_t, std::string>> ready;
  const auto make_ready = [&](const std::string& name) {
    ready.emplace(at(name).traits().priority, nodes_.at(name).position, name);
  };
  for (const auto& [name, node] : nodes_) {
    waiting[name] = node.uses.stages.size();
    for (const auto& reference : node.uses.stages) followers[reference.stage].push_back(name);
    if (node.uses.stages.empty()) make_ready(name);
  }
  while (!ready.empty()) {
    const std::string name = std::get<std::string>(ready.extract(ready.begin()).value());
    order_.push_back(&at(name));
    waiting.erase(name);
    for (const auto& follower : followers[name]) {
      if (--waiting[follower] == 0) make_ready(follower);
    }
  }
  if (!waiting.empty()) report_cycle(waiting);
}

// Each stuck stage waits for another, so following them must end in a cycle.
void Graph::report_cycle(const std::map<std::string, size_t>& stuck) {
  Strings path;
  Location where;
  std::string name = stuck.begin()->first;
  while (!has(path, name)) {
    path.push_back(name);
    const Reference& next = *std::ranges::find_if(nodes_.at(name).uses.stages,
                                                  [&](const auto& each) { return stuck.contains(each.stage); });
    where = next.where;
    name = next.stage;
  }
  path.erase(path.begin(), std::ranges::find(path, name));
  complain({where.complaint(fmt::format("these stages wait for each other: {} -> {}", join(path, " -> "), name),
                            "Remove one of the references.")});
}

void Graph::connect(Node& node) {
  Stage& stage = *node.stage;
  for (const auto& reference : node.uses.stages) {
    if (!solution_.contains(reference.stage)) {
      node.is_broken = true;
      continue;
    }
    const Offer& offer = solution_.at(reference.stage).offer;
    const bool lacks_binaries = reference.wants == Reference::Wants::binaries && !offer.tree;
    const bool lacks_profile = reference.wants == Reference::Wants::profile && !offer.profile;
    if (!lacks_binaries && !lacks_profile) continue;
    complain(
        {reference.where.complaint(fmt::format("\"{}\" is a {} stage, and makes no {}", reference.stage,
                                               at(reference.stage).kind(), lacks_profile ? "profile" : "binaries"),
                                   lacks_profile ? "Name a train or import stage." : "Name a build or bolt stage.")});
    node.is_broken = true;
  }
  if (node.is_broken) return;

  NodeLinks links(*this, node);
  // A stage throws where a mistake leaves it with nothing to offer.
  complain(findings_of([&] {
    const size_t position = solution_.size();
    solution_[stage.name()] = {stage.connect(links), {}, position, stage.traits().writes_anywhere};
  }));
}

// A stage may drop out only if the run can go on without it, and some stage has a choice at all.
void Graph::find_candidates() {
  const auto has_a_choice = [&](const Stage* stage) {
    return std::ranges::any_of(inputs_of(*stage),
                               [&](const std::string& input) { return stage->can_do_without(input); });
  };
  if (std::ranges::none_of(order_, has_a_choice)) return;
  std::set<std::string> indispensable;
  for (const Stage* stage : order_ | std::views::reverse) {
    const bool may_drop_out = solution_.at(stage->name()).is_candidate =
        stage->is_marked_as_candidate() && !indispensable.contains(stage->name());
    if (is_spare(*stage)) continue;
    for (const auto& input : inputs_of(*stage)) {
      nodes_.at(input).is_read = true;
      if (!may_drop_out && !stage->can_do_without(input)) indispensable.insert(input);
    }
  }
}

void Graph::solve_requirements() {
  for (const Stage* stage : order_ | std::views::reverse) {
    const std::string& name = stage->name();
    Demands demands = stage->demands(solution_.at(name).required);
    for (const auto& [placeholder, where] : nodes_.at(name).uses.binaries) {
      const Strings owners = placeholder.stage.empty() ? stage->subjects() : Strings{placeholder.stage};
      for (const auto& earlier : owners) demands[earlier].binaries.try_emplace(placeholder.target, where);
    }
    for (const auto& [earlier, requirements] : demands) solution_.at(earlier).required.add(requirements);
  }
  for (const Stage* stage : order_)
    nodes_.at(stage->name()).stage->accept(solution_, solution_.at(stage->name()).offer);
}

}  // namespace pgo
