#include "stages/build/exclusions.hpp"

#include "driver/tools/ninja_files.hpp"

namespace pgo {

FileExclusions file_exclusions_of(const BuildSpec& spec) {
  return {spec.code.exclusions, spec.source, spec.code.directory / "build"};
}

void exclude_trainers(const TargetChoice& choice, const std::vector<cmake::CompileCommand>& commands,
                      Exclusions& exclusions) {
  std::set<std::string> of_trainers;
  std::set<std::string> of_others;
  for (const auto& command : commands) {
    const auto binary = std::ranges::find(choice.binaries, command.target(), &Binary::target);
    (binary != choice.binaries.end() && binary->is_trainer ? of_trainers : of_others).insert(command.source);
    if (has(choice.parts_of_static_libraries, command.target())) exclusions.lto.push_back(command.source);
  }
  std::ranges::set_difference(of_trainers, of_others, std::back_inserter(exclusions.profile));
  exclusions.lto.insert(exclusions.lto.end(), of_trainers.begin(), of_trainers.end());
}

void exclude_build_tools(const Strings& tools, const std::vector<cmake::CompileCommand>& commands,
                         Exclusions& exclusions) {
  std::set<std::string> of_tools;
  std::set<std::string> of_others;
  for (const auto& command : commands) {
    // Another target may use the same precompiled header.
    const bool is_header = has(command.arguments, "-emit-pch");
    (has(tools, command.target()) && !is_header ? of_tools : of_others).insert(command.source);
  }
  exclusions.build_tools.clear();
  std::ranges::set_difference(of_tools, of_others, std::back_inserter(exclusions.build_tools));
}

bool have_exclusions_changed(const BuildSpec& spec) {
  return read_tail(spec.code.exclusions_file(), SIZE_MAX) != file_exclusions_of(spec).to_text();
}

void update_exclusions(const BuildSpec& spec, const std::vector<cmake::CompileCommand>& commands) {
  if (!have_exclusions_changed(spec)) return;
  const FileExclusions before = FileExclusions::load(spec.code.exclusions_file());
  const FileExclusions now = file_exclusions_of(spec);
  std::set<std::string> objects;
  for (const auto& command : commands) {
    if (before.treatment_of(command.source) != now.treatment_of(command.source)) objects.insert(command.object);
  }
  ninja::forget_outputs(spec.code.directory / "build", objects);
  write_file(spec.code.exclusions_file(), now.to_text());
}

void check_exclusions(const BuildSpec& spec, const std::vector<cmake::CompileCommand>& commands) {
  const FileExclusions rules = file_exclusions_of(spec);
  Paths files;
  for (const auto& command : commands) files.push_back(command.source);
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
