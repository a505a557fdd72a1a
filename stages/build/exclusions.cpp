#include "stages/build/exclusions.hpp"

namespace pgo {

FileExclusions file_exclusions_of(const BuildSpec& spec) {
  return {spec.code.exclusions, spec.source, spec.code.directory / "build"};
}

void exclude_trainers(const TargetChoice& choice, const CompileCommands& commands, Exclusions& exclusions) {
  std::set<std::string> of_trainers;
  std::set<std::string> of_others;
  for (const auto& command : commands) {
    const auto binary = std::ranges::find(choice.binaries, command.target, &Binary::target);
    (binary != choice.binaries.end() && binary->is_trainer ? of_trainers : of_others).insert(command.source);
    if (has(choice.parts_of_static_libraries, command.target)) exclusions.lto.push_back(command.source);
  }
  std::ranges::set_difference(of_trainers, of_others, std::back_inserter(exclusions.profile));
  exclusions.lto.insert(exclusions.lto.end(), of_trainers.begin(), of_trainers.end());
}

void exclude_trainers_in_advance(const BuildSpec& spec, Exclusions& exclusions) {
  for (const auto& source : spec.trainer) {
    exclusions.profile.push_back(source);
    exclusions.lto.push_back(source);
  }
  if (std::ranges::any_of(spec.targets.optimize.value_or(spec.targets.build), names_static_library))
    exclusions.lto.emplace_back("**");
}

void exclude_build_tools(const Strings& tools, const CompileCommands& commands, Exclusions& exclusions) {
  std::set<std::string> of_tools;
  std::set<std::string> of_others;
  for (const auto& command : commands) {
    // Another target may use the same precompiled header.
    const bool is_header = has(command.arguments, "-emit-pch");
    (has(tools, command.target) && !is_header ? of_tools : of_others).insert(command.source);
  }
  exclusions.build_tools.clear();
  std::ranges::set_difference(of_tools, of_others, std::back_inserter(exclusions.build_tools));
}

void exclude_inspected_objects(const ProjectModel& project, Exclusions& exclusions) {
  for (const auto& command : project.compiles) {
    if (project.inspected_objects.contains(command.object)) exclusions.lto.push_back(command.source);
  }
}

void check_exclusions(const BuildSpec& spec, const CompileCommands& commands, const Paths& sources_read) {
  const FileExclusions rules = file_exclusions_of(spec);
  Paths files;
  for (const auto& command : commands) files.push_back(command.source);
  // A file that another compiler gets can be excluded too.
  for (const auto& file : sources_read) {
    if (has(spec.code.exclusions.profile, rules.name_of(file))) files.emplace_back(file);
  }
  Findings findings;
  for (const auto& pattern : rules.unmatched(files)) {
    Strings names;
    for (const auto& file : files) names.push_back(rules.name_of(file));
    const auto namesake = std::ranges::find_if(
        names, [&](const std::string& name) { return fs::path(name).filename() == fs::path(pattern).filename(); });
    const auto similar = namesake == names.end() ? nearest(pattern, names) : *namesake;
    findings.push_back(spec.code.exclusions.where.complaint(
        fmt::format("the build compiles no file \"{}\"", pattern),
        similar ? fmt::format("Did you mean \"{}\"?", *similar)
                : "Name a C or C++ file, not a header, by its path from the source directory."));
  }
  throw_if_error(findings);
}

}  // namespace pgo
