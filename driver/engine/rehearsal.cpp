#include "driver/engine/rehearsal.hpp"

#include "driver/util/resources.hpp"

namespace pgo {

std::string Rehearsal::add(const std::string& original, const Json& definition) {
  const auto [entry, is_new] = by_definition_.try_emplace(definition.dump(), original);
  if (is_new) stages_.set(original, definition);
  return by_original_[original] = entry->second;
}

std::optional<std::string> Rehearsal::find(const Stage* original) const {
  const auto entry = original == nullptr ? by_original_.end() : by_original_.find(original->name());
  if (entry == by_original_.end()) return std::nullopt;
  return entry->second;
}

std::string Rehearsal::build_for(const Stage* original) {
  if (const auto name = find(original)) return *name;
  return add("plain-probe", Json::object({{"kind", "build"}}));
}

Document Rehearsal::prepare(const fs::path& directory) const {
  for (const char* name : {"CMakeLists.txt", "probe.c"}) {
    write_file(directory / name, resources().at(std::string("caches/probe/") + name));
  }
  const Json probe = Json::object({{"run", Strings{"${binary}"}}, {"cwd", "${scratch}"}, {"timeout", 120}});
  const Json project = Json::object({{"source", literal(directory.string())}, {"targets", Strings{"probe"}}});
  return {Json::object({{"project", project}, {"workloads", Json::object({{workload, probe}})}, {"stages", stages_}}),
          "rehearsal"};
}

Findings as_rehearsal_failure(const Findings& findings, const Toolchain& toolchain) {
  Findings result;
  for (Finding finding : findings) {
    if (finding.severity != Severity::error) continue;
    if (finding.is(codes::disk_full) || finding.is(codes::system_error)) return {finding};
    finding.status = ExitStatus::unsupported;
    finding.message =
        fmt::format("rehearsing with a tiny program on LLVM {}: {}", toolchain.version(), finding.message);
    // What the probe's own build or run suggests would send the user to look at a project that is not theirs.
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
