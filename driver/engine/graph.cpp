#include "driver/engine/graph.hpp"

#include <algorithm>

namespace pgo {
namespace {

constexpr size_t most_stages = 1000;

}  // namespace

Graph::Graph(Recipe& recipe, const StageKinds& kinds, const std::string& llvm) : recipe_(recipe) {
  check_unused_parts();
  read_stages(kinds);
  assign_toolchains(llvm);
  check_references();
  sort();
  for (const Stage* stage : order_) connect(nodes_.at(stage->name()));
  throw_if_error(recipe_.all_findings());
}

Strings Graph::names() const {
  Strings all;
  for (const Stage* stage : order_) all.push_back(stage->name());
  return all;
}

Strings Graph::prerequisites(const Stage& stage) const {
  Strings names;
  for (const auto& reference : references(stage)) names.push_back(reference.stage);
  if (stage.upstream() != nullptr) names.push_back(stage.upstream()->name());
  return names;
}

Stage* Graph::find(const std::string& name) const {
  const auto node = nodes_.find(name);
  return node == nodes_.end() ? nullptr : node->second.stage.get();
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
    // Until its kind is known, so are its keys.
    const Fields untyped = all.map(name);
    const bool has_kind = untyped.require("kind", fmt::format("Add one of: {}.", join(kind_names, ", ")));
    const auto kind = has_kind ? untyped.choice("kind", kind_names) : std::nullopt;
    if (!kind) {
      broken_.insert(name);
      continue;
    }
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
  const ToolchainWish general = read_toolchain(recipe_.fields(uses)).value_or(ToolchainWish{});
  if (llvm.empty()) complain(uses.unset_params);
  const ToolchainWish installed{llvm.empty() ? general.installed : llvm};
  // The stage that builds the toolchain, and those that it waits for, need another.
  const auto before_toolchain = general.built_by ? ancestors_of(general.built_by->stage) : std::set<std::string>{};
  for (auto& [name, node] : nodes_) {
    const bool uses_built = general.built_by && !before_toolchain.contains(name);
    node.toolchain = node.stage->own_toolchain().value_or(uses_built ? general : installed);
    if (!node.toolchain.built_by && node.toolchain.installed.empty()) node.toolchain = installed;
    if (node.toolchain.built_by) node.uses.stages.push_back(*node.toolchain.built_by);
  }
}

void Graph::check_references() {
  Strings known;
  for (const auto& [name, node] : nodes_) known.push_back(name);
  for (auto& [name, node] : nodes_) {
    std::erase_if(node.uses.stages, [&, &stage = name](const Reference& reference) {
      if (nodes_.contains(reference.stage)) return false;
      const bool removed = recipe_.json()["stages"].has_key(reference.stage);
      if (!broken_.contains(reference.stage)) {
        complain({reference.where.complaint(
            fmt::format(fmt::runtime(removed ? "the stage \"{}\" was removed" : "there is no stage \"{}\""),
                        reference.stage),
            removed ? fmt::format("Name another stage here, or remove \"{}\" too.", stage)
                    : suggest(reference.stage, known))});
      }
      broken_.insert(stage);
      return true;
    });
  }
}

void Graph::sort() {
  std::map<std::string, size_t> waiting;
  std::multimap<std::string, std::string> followers;
  std::set<std::tuple<int, size_t, std::string>> ready;
  const auto make_ready = [&](const std::string& name) {
    ready.emplace(at(name).lateness(), nodes_.at(name).position, name);
  };
  std::set<std::string> stuck;
  for (const auto& [name, node] : nodes_) {
    stuck.insert(name);
    waiting[name] = node.uses.stages.size();
    for (const auto& reference : node.uses.stages) followers.emplace(reference.stage, name);
    if (node.uses.stages.empty()) make_ready(name);
  }
  while (!ready.empty()) {
    const std::string name = std::get<std::string>(ready.extract(ready.begin()).value());
    order_.push_back(&at(name));
    stuck.erase(name);
    const auto [first, last] = followers.equal_range(name);
    for (auto follower = first; follower != last; ++follower) {
      if (--waiting[follower->second] == 0) make_ready(follower->second);
    }
  }
  if (!stuck.empty()) report_cycle(stuck);
}

// Each stuck stage waits for another, so following them must come round.
void Graph::report_cycle(const std::set<std::string>& stuck) {
  Strings path;
  Location where;
  std::string name = *stuck.begin();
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
    const Stage& other = at(reference.stage);
    const bool lacks_binaries = reference.wants == Reference::Wants::binaries && !other.offers().binaries;
    const bool lacks_profile = reference.wants == Reference::Wants::profile && !other.offers().profile;
    if (lacks_binaries || lacks_profile) {
      complain(
          {reference.where.complaint(fmt::format("\"{}\" is a {} stage, and makes no {}", other.name(), other.kind(),
                                                 lacks_profile ? "profile" : "binaries"),
                                     lacks_profile ? "Name a train or import stage." : "Name a build or bolt stage.")});
    }
    if (lacks_binaries || lacks_profile || broken_.contains(other.name())) broken_.insert(stage.name());
  }
  if (broken_.contains(stage.name())) return;

  stage.connect(*this);
  if (!stage.own_toolchain() && stage.inherits_toolchain() && stage.upstream() != nullptr) {
    node.toolchain = toolchain_of(*stage.upstream());
  }
  for (const auto& [placeholder, where] : node.uses.binaries) {
    for (const auto& name : placeholder.stage.empty() ? stage.subjects() : Strings{placeholder.stage}) {
      at(name).expect_binary(placeholder.target, where);
    }
  }
}

}  // namespace pgo
