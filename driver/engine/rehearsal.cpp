#include "driver/engine/rehearsal.hpp"

#include "driver/util/resources.hpp"

namespace pgo {

std::string Rehearsal::add(const std::string& original, const Json& definition) {
  const auto [entry, is_new] = by_definition_.try_emplace(definition.dump(), original);
  if (is_new) stages_.set(original, definition);
  return by_original_[original] = entry->second;
}

std::optional<std::string> Rehearsal::find(const std::string& original) const {
  const auto entry = by_original_.find(original);
  if (entry == by_original_.end()) return std::nullopt;
  return entry->second;
}

Document Rehearsal::prepare(const fs::path& directory, const Toolchain& toolchain) const {
  for (const auto& [name, text] : embedded_files()) {
    if (name.starts_with("caches/probe/")) write_file(directory / fs::path(name).filename(), text);
  }
  Document document = load_document(directory / "recipe.json");
  document.root.set("stages", stages_);
  document.root.set("toolchain", literal(toolchain.request().gcc));
  document.default_name = "rehearsal";
  return document;
}

Findings as_rehearsal_failure(const Findings& findings, const Toolchain& toolchain) {
  Findings result;
  for (Finding finding : findings) {
    if (finding.severity != Severity::error) continue;
    if (finding.is(codes::disk_full) || finding.is(codes::system_error)) return {finding};
    finding.status = ExitStatus::unsupported;
    finding.message = fmt::format("rehearsing with a tiny program on {}: {}", toolchain.name(), finding.message);
    // The usual advice would point at the project, but here only the driver's own probe program was built.
    if (finding.is(codes::build_failed) || finding.is(codes::workload_failed) || finding.is(codes::empty_profile)) {
      finding.fix = "The toolchain or a flag in the recipe is at fault, not the project. Try another LLVM with --llvm.";
      finding.code = codes::rehearsal_failed.name;
    }
    if (finding.is(codes::tool_failed)) finding.code = codes::rehearsal_failed.name;
    result.push_back(std::move(finding));
  }
  return result;
}

}  // namespace pgo
