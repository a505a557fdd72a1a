#include "stages/build/exclusions.hpp"

#include "driver/tools/ninja_files.hpp"

namespace pgo {

FileExclusions file_exclusions_of(const BuildSpec& spec) {
  return {spec.code.exclusions, spec.source, spec.code.directory / "build"};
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
