#include "driver/engine/context.hpp"

#include <algorithm>

#include "driver/workload/inputs.hpp"

namespace pgo {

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
  const auto is_not_input = [](const fs::path& folder) {
    return folder.filename() == ".git" || WorkDir::is_one(folder);
  };
  for (const auto& [label, value] : workload_inputs(workload, site(subject), recipe, hashes, is_not_input)) {
    // The subject's own binaries are in the fingerprint already, under their stage's name.
    const bool is_binary = subject != nullptr && std::ranges::find(subject->binaries, fs::path(label), &Binary::file) !=
                                                     subject->binaries.end();
    if (!is_binary) fingerprint.add(label, value);
  }
}

}  // namespace pgo
