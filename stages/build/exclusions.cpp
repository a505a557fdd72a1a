#include "stages/build/exclusions.hpp"

namespace pgo {
namespace {

// Compiles trainers without the profile and LTO, and static libraries without LTO. A library's real users build that
// way too, so the benchmark times only what is delivered.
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

// The same where only the build will show what it compiles.
void exclude_trainers_in_advance(const BuildSpec& spec, Exclusions& exclusions) {
  for (const auto& source : spec.trainer) {
    exclusions.profile.push_back(source);
    exclusions.lto.push_back(source);
  }
  if (std::ranges::any_of(spec.targets.optimize.value_or(spec.targets.build), names_static_library))
    exclusions.lto.emplace_back("**");
}

// Build tools are compiled plainly, since their counts would be discarded. Files shared with other targets are exempt.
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

}  // namespace

FileExclusions file_exclusions_of(const BuildSpec& spec) {
  return {spec.code.exclusions, spec.source, spec.code.directory / "build"};
}

void exclude_by_role(const ProjectModel& project, const TargetChoice& choice, BuildSpec& spec) {
  Exclusions& exclusions = spec.code.exclusions;
  exclude_trainers(choice, project.compiles, exclusions);
  if (project.is_partial && project.targets.empty()) exclude_trainers_in_advance(spec, exclusions);
  if (spec.code.as_is) return;
  // A step that reads an object expects machine code, so it is compiled without LTO.
  for (const auto& command : project.compiles) {
    if (project.inspected_objects.contains(command.object)) exclusions.lto.push_back(command.source);
  }
  // A change of exclusions would restart all that is unlisted.
  if (!project.is_partial) exclude_build_tools(build_tools(choice, project), project.compiles, exclusions);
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
