#include "driver/engine/context.hpp"

#include <algorithm>

#include "driver/workload/inputs.hpp"

namespace pgo {

namespace {

bool is_not_input(const fs::path& folder) { return folder.filename() == ".git" || WorkDir::is_one(folder); }

void add_directories(const Json& value, std::set<std::string>& directories) {
  if (value.origin().source) directories.insert(value.origin().source->directory);
  for (const auto& item : value.items()) add_directories(item, directories);
}

}  // namespace

std::set<fs::path> Context::files_of(const Workload& workload) const {
  return workload_files(workload, resolver(), is_not_input);
}

std::string Context::lasting_identity(const Workload& workload) const {
  std::multiset<std::string> parts;
  for (const auto& [label, value] : workload_inputs(workload, site(nullptr), recipe, hashes, is_not_input)) {
    // Installed programs differ between machines, and a replayed project changes as the source does.
    const bool is_data = label.starts_with('/') && !(is_program(label) && read_file(label, 4) == "\177ELF");
    if (is_data || label.starts_with("param ")) parts.insert(value);
  }
  return workload_settings(workload, resolver()) + join({parts.begin(), parts.end()}, " ");
}

std::string Context::portable(std::string text) const {
  std::set<std::string> directories{work.root(), project_source, fs::current_path()};
  add_directories(recipe.json(), directories);
  for (const auto& [name, param] : recipe.params()) {
    if (param.value && !param.default_at && is_folder(*param.value))
      directories.insert(resolve(fs::current_path(), *param.value));
  }
  directories.erase("/");
  // Backwards, so that a directory goes before its parent.
  for (auto directory = directories.rbegin(); directory != directories.rend(); ++directory)
    text = replace_all(text, *directory, "${dir}");
  return text;
}

const Build& Context::build_of(const std::string& stage) const {
  const auto& build = records.at(stage).build;
  if (!build) throw std::logic_error(stage + " has no binaries");
  return *build;
}

Resolver Context::resolver(const fs::path& source) const {
  return [this, source](const Placeholder& placeholder) -> std::string {
    using Kind = Placeholder::Kind;
    if (placeholder.kind == Kind::source) return source.empty() ? project_source : source;
    if (placeholder.kind == Kind::work_dir) return work.root();
    if (placeholder.kind == Kind::toolchain && toolchain != nullptr) return toolchain->root();
    if (!records.contains(placeholder.stage)) return placeholder.to_string();
    if (placeholder.kind == Kind::profile) return records.at(placeholder.stage).profile;
    const Build& build = build_of(placeholder.stage);
    return placeholder.kind == Kind::build ? build.directory : build.select(placeholder.target).file;
  };
}

Site Context::site(const Build* subject) const {
  return {subject, resolver(), params, toolchain, directory, work.shared()};
}

void Context::add_workload(Fingerprint& fingerprint, const Workload& workload, const Build* subject) const {
  for (const auto& [label, value] : workload_inputs(workload, site(subject), recipe, hashes, is_not_input)) {
    // The subject's own binaries are in the fingerprint already, under their stage's name.
    const bool is_binary = subject != nullptr && std::ranges::find(subject->binaries, fs::path(label), &Binary::file) !=
                                                     subject->binaries.end();
    if (!is_binary) fingerprint.add(label, value);
  }
}

}  // namespace pgo
