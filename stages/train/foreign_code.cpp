#include "stages/train/foreign_code.hpp"

#include <unistd.h>

#include "driver/build_system/build_system.hpp"
#include "driver/profile/time_samples.hpp"
#include "driver/project/project_model.hpp"

namespace pgo {
namespace {

constexpr double sampling_overhead = 0.01;
constexpr uint64_t fewest_samples = 30;
constexpr double hot_share = 0.1;

std::set<fs::path> find_foreign_archives(const Tree& tree) {
  const ProjectModel project = build_system(tree.origin.system).describe(tree);
  std::set<fs::path> archives;
  for (const auto& binary : tree.optimized()) {
    const auto target = project.targets.find(binary.target);
    if (target == project.targets.end()) continue;
    for (const auto& word : target->second.link_flags) {
      if (word.ends_with(".a") && !word.starts_with('-') && !contains(word, "libclang_rt."))
        archives.insert(resolve(tree.directory, word));
    }
  }
  for (const auto& [name, target] : project.targets) archives.erase(target.file);
  std::erase_if(archives, [](const fs::path& file) {
    const std::string bytes = read_if_exists(file);
    // A thin archive only names objects, which the build has just compiled.
    return !bytes.starts_with("!<arch>") || contains(bytes, "__llvm_prf_cnts");
  });
  return archives;
}

uint64_t samples_in(const fs::path& archive, const TimeSamples& samples, const Workspace& workspace) {
  const ToolRun run = workspace.runner.inspect(
      "symbols", {{workspace.toolchain->tool("llvm-nm"), "--defined-only", "--just-symbol-name", archive}});
  // A name that several objects define counts once.
  std::map<std::string, uint64_t> uncounted = samples.functions();
  uint64_t count = 0;
  for_each_line(run.log, [&](std::string_view name) {
    if (const auto entry = uncounted.extract(std::string(name)); entry && !name.empty()) count += entry.mapped();
  });
  return count;
}

}  // namespace

ForeignCodeWatch::ForeignCodeWatch(const Tree& tree, const Workspace& workspace)
    : tree_(tree), workspace_(workspace), archives_(find_foreign_archives(tree)) {
  if (archives_.empty() || !tree.emulator.empty() || !workspace.toolchain->find("llvm-nm")) return;
  if (const auto& event = perf::probe_samples().event)
    succeeds([&] {
      recording_ = std::make_unique<perf::Recording>(workspace.runner, *event, sampling_overhead, workspace.directory);
    });
}

Findings ForeignCodeWatch::finish() {
  TimeSamples samples(tree_);
  const auto driver = static_cast<uint32_t>(getpid());
  // Without samples the archives are still named.
  succeeds([&] {
    if (!recording_) return;
    recording_->finish([&](const AddressSpaces& spaces, const Sample& sample) {
      if (sample.pid != driver) samples.add(spaces, sample);
    });
  });
  Findings findings;
  for (const auto& archive : archives_) {
    const bool is_known = samples.total() >= fewest_samples;
    const double share =
        is_known ? static_cast<double>(samples_in(archive, samples, workspace_)) / static_cast<double>(samples.total())
                 : 0;
    if (is_known ? share < hot_share : is_within(archive, "/usr")) continue;
    findings.push_back(warning(
        codes::flags_not_applied,
        fmt::format("{} was compiled without the driver's flags, so PGO cannot optimize it{}", short_path(archive),
                    is_known
                        ? fmt::format(", and the training spent {} of its processor time there", format_percent(share))
                        : ""),
        "Build it as part of the project: with add_subdirectory, FetchContent, or an ExternalProject that uses CMake "
        "and names no other compiler. BOLT reaches it as it is."));
  }
  return findings;
}

}  // namespace pgo
