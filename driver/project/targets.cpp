#include "driver/project/targets.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"

namespace pgo {
namespace {

using Type = Target::Type;

bool means_many(const std::string& name) { return name == "all" || name.ends_with("/all"); }

void check_names(const Strings& names, const Location& where, const ProjectModel& project, bool must_be_binary) {
  Strings known;
  for (const auto& [name, target] : project.targets) {
    if (!must_be_binary || target.type != Type::other || target.is_static_library()) known.push_back(name);
  }
  for (const auto& name : names) {
    if (has(known, name) || (means_many(name) && !must_be_binary)) continue;
    throw Failure(where.complaint(
        fmt::format("the project has no {} named \"{}\"", must_be_binary ? "executable or library" : "target", name),
        suggest(name, known)));
  }
}

// The executables and shared libraries among `names`, and the project's shared libraries that those depend on.
Strings with_shared_libraries(const Strings& names, const ProjectModel& project) {
  Strings found;
  const auto add = [&](const std::string& name, bool libraries_only) {
    const auto target = project.targets.find(name);
    if (target == project.targets.end() || target->second.type == Type::other) return;
    if (!libraries_only || target->second.type == Type::shared_library) add_once(found, name);
  };
  for (const auto& name : names) add(name, false);
  for (size_t i = 0; i < found.size(); ++i) {
    for (const auto& dependency : project.targets.at(found[i]).dependencies) add(dependency, true);
  }
  return found;
}

// The target, and the static and object libraries whose code ends up in it.
Strings with_its_parts(const std::string& name, const ProjectModel& project) {
  Strings parts = project.dependencies_of(name);
  std::erase_if(parts, [&](const std::string& part) { return !project.targets.at(part).is_linked_in; });
  return concatenated({{name}, parts});
}

bool is_outside_trainer(const Target& target) {
  return target.type == Type::executable && target.build_directory.string().starts_with(trainer_directory);
}

// A static library is the product if `optimize` names it, or if the targets have nothing else to optimize.
Strings static_products(const TargetSpec& wanted, const ProjectModel& project) {
  Strings names = wanted.optimize.value_or(wanted.build);
  if (!wanted.optimize && (!with_shared_libraries(names, project).empty() || std::ranges::any_of(names, means_many)))
    return {};
  std::erase_if(names, [&](const std::string& name) {
    return !project.targets.contains(name) || !project.targets.at(name).is_static_library();
  });
  return names;
}

bool links_any(const std::string& program, const Strings& libraries, const ProjectModel& project) {
  return std::ranges::any_of(project.dependencies_of(program),
                             [&](const std::string& name) { return has(libraries, name); });
}

// Returns the trainers from outside the project. If there are none, and no program or shared library is named, it
// returns the programs that link the static libraries.
Strings unnamed_trainers(const Strings& named, const Strings& products, const ProjectModel& project) {
  Strings outside;
  Strings users;
  for (const auto& [name, target] : project.targets) {
    if (is_outside_trainer(target)) outside.push_back(name);
    if (target.type == Type::executable && links_any(name, products, project)) users.push_back(name);
  }
  return !outside.empty() || !with_shared_libraries(named, project).empty() ? outside : users;
}

void add_static_products(const Strings& products, const TargetSpec& wanted, const ProjectModel& project,
                         TargetChoice& choice) {
  for (const auto& name : products) {
    choice.static_libraries.push_back(project.targets.at(name).file);
    append(choice.parts_of_static_libraries, with_its_parts(name, project));
  }
  for (auto& binary : choice.binaries) {
    if (!binary.executable || has(wanted.optimize.value_or(Strings{}), binary.target)) continue;
    // A static library's counters are in the program that links it.
    const bool holds_product = links_any(binary.target, products, project);
    binary.is_trainer = holds_product || is_outside_trainer(project.targets.at(binary.target));
    if (binary.is_trainer) binary.optimized = holds_product;
  }
}

void add_installed(const Components& components, const ProjectModel& project, TargetChoice& choice, Strings& extra) {
  Strings known;
  for (const auto& rule : project.install_rules) {
    add_once(known, rule.component);
    if (!components.contains("") && !components.contains(rule.component)) continue;
    append(choice.installed_sources, rule.sources);
    const auto target = project.targets.find(rule.target);
    if (target == project.targets.end() || target->second.file.empty()) continue;
    add_once(extra, rule.target);
  }
  for (const auto& [name, where] : components) {
    if (name.empty()) continue;
    // `cmake --install` exits 0 for a component that does not exist.
    if (!has(known, name))
      throw Failure(
          where.complaint(fmt::format("the project has no install component \"{}\"", name), suggest(name, known)));
    // By LLVM's convention, a target of the same name makes what a component's scripts install.
    if (project.targets.contains(name)) add_once(extra, name);
  }
}

}  // namespace

Strings untrained_targets(const ProjectModel& project, const Strings& build_ids) {
  std::set<std::string> trained;
  for (const auto& [name, target] : project.targets) {
    const auto facts = target.type == Type::other ? std::nullopt : read_elf(target.file);
    if (facts && has(build_ids, facts->build_id))
      std::ranges::copy(with_its_parts(name, project), std::inserter(trained, trained.end()));
  }
  if (trained.empty()) return {};

  // A project often builds one library twice, static and shared, and its programs link only one of the two.
  std::set<std::set<std::string>> trained_libraries;
  for (const auto& name : trained) {
    if (const Target& target = project.targets.at(name); target.type != Type::executable)
      trained_libraries.insert(target.sources);
  }
  for (const auto& [name, target] : project.targets) {
    if (target.type != Type::executable && !target.sources.empty() && trained_libraries.contains(target.sources))
      std::ranges::copy(with_its_parts(name, project), std::inserter(trained, trained.end()));
  }

  Strings untrained;
  for (const auto& [name, target] : project.targets) {
    if (!target.sources.empty() && !trained.contains(name)) untrained.push_back(name);
  }
  return untrained;
}

Strings build_tools(const TargetChoice& choice, const ProjectModel& project) {
  Strings awaited;
  for (const auto& [name, target] : project.targets) {
    if (target.sources.empty()) continue;
    for (const auto& dependency : target.dependencies) add_once(awaited, dependency);
  }
  // A generator is often behind a custom target.
  for (size_t i = 0; i < awaited.size(); ++i) {
    const auto target = project.targets.find(awaited[i]);
    if (target == project.targets.end() || !target->second.sources.empty()) continue;
    for (const auto& dependency : target->second.dependencies) add_once(awaited, dependency);
  }

  std::set<std::string> of_tools;
  std::set<std::string> of_others;
  for (const auto& [name, target] : project.targets) {
    const bool is_wanted = has(choice.to_build, name) || std::ranges::count(choice.binaries, name, &Binary::target) > 0;
    if (target.type == Type::other && !(is_wanted && target.is_linked_in)) continue;
    const bool is_tool =
        target.type == Type::executable && !is_wanted && target.destinations.empty() && has(awaited, name);
    for (const auto& part : with_its_parts(name, project)) (is_tool ? of_tools : of_others).insert(part);
  }
  Strings tools;
  std::ranges::set_difference(of_tools, of_others, std::back_inserter(tools));
  return tools;
}

TargetChoice choose_targets(const TargetSpec& wanted, const ProjectModel& project, const Components& components) {
  if (project.is_partial && project.targets.empty()) return {};
  check_names(wanted.build, wanted.build_at, project, false);
  Strings optimize = wanted.optimize.value_or(Strings{});
  // Other targets are known only after the build.
  std::erase_if(optimize, [&](const std::string& name) {
    return project.is_partial && (!project.targets.contains(name) || project.targets.at(name).type == Type::other);
  });
  check_names(optimize, wanted.optimize_at, project, true);

  TargetChoice choice;
  Strings named = wanted.build;
  if (named.empty() || std::ranges::any_of(named, means_many)) {
    for (const auto& [name, target] : project.targets) named.push_back(name);
  }
  append(named, optimize);
  const Strings products = static_products(wanted, project);
  const Strings trainers = unnamed_trainers(named, products, project);
  append(named, trainers);
  for (const auto& name : with_shared_libraries(named, project)) {
    const Target& target = project.targets.at(name);
    choice.binaries.push_back(
        {name, target.file, target.type == Type::executable, !wanted.optimize || has(optimize, name)});
  }

  add_static_products(products, wanted, project, choice);
  for (const auto& binary : project.more_binaries) {
    if (std::ranges::count(choice.binaries, binary.target, &Binary::target) == 0) choice.binaries.push_back(binary);
  }
  Strings extra = concatenated({optimize, trainers});
  add_installed(components, project, choice, extra);
  choice.to_build = wanted.build.empty() ? Strings{"all"} : wanted.build;
  for (const auto& name : extra) add_once(choice.to_build, name);
  return choice;
}

}  // namespace pgo
