#include "stages/tune/vetting.hpp"

#include "driver/util/machine.hpp"
#include "stages/benchmark/behaviour.hpp"
#include "stages/benchmark/benchmark_runner.hpp"

namespace pgo {
namespace {

// Looks for huge pages in the processes that run the tree's programs.
class PageWatch : public BehaviourWatch {
 public:
  PageWatch(const fs::path& own_directory, const Tree& tree) : BehaviourWatch(own_directory), evidence_{tree} {}

  void job_running(const Job& job, const std::vector<Process*>& processes) override {
    BehaviourWatch::job_running(job, processes);
    for (const Process* command : processes) {
      for (const pid_t pid : command->remaining_ids()) look_at(fmt::format("/proc/{}", pid));
    }
  }

  const Evidence& evidence() const { return evidence_; }

 private:
  void look_at(const fs::path& process) {
    std::error_code gone;
    if (!is_within(fs::read_symlink(process / "exe", gone), evidence_.tree.directory)) return;
    const std::string mappings = read_proc_file(process / "smaps");
    bool is_code = false;
    for (const auto line : split_lines(mappings)) {
      const auto words = split_words(line);
      if (words.size() < 2) continue;
      if (!words[0].ends_with(':'))
        is_code = contains(words[1], "x");
      else if (words[0] == "AnonHugePages:" && words[1] != "0")
        (is_code ? evidence_.had_huge_code : evidence_.had_huge_heap) = true;
    }
  }

  Evidence evidence_;
};

std::string objection_to(const VettingRequest& request, const Evidence& evidence, uint64_t peak_bytes,
                         FileHashes& hashes) {
  uint64_t size = 0;
  bool differs = false;
  for (const auto& binary : request.candidate.optimized()) {
    size += fs::file_size(binary.file);
    differs = differs || hashes.of(binary.file) != hashes.of(request.start.select(binary.target).file);
  }
  if (!differs) return "it changes nothing in this program";
  for (const Lever* lever : request.levers) {
    if (std::string reason = lever->why_no_effect ? lever->why_no_effect(evidence) : ""; !reason.empty()) return reason;
  }
  if (const auto& most = request.limits.size; most && size > *most)
    return fmt::format("it takes {} bytes; max_size is {}", size, *most);
  if (const auto& most = request.limits.memory; most && peak_bytes > *most)
    return fmt::format("it uses {} bytes of memory; max_memory is {}", peak_bytes, *most);
  return "";
}

}  // namespace

Vetting vet(const VettingRequest& request, const Workspace& workspace) {
  const std::vector<NamedTree> sides{{"the start", request.start}, {request.name, request.candidate}};
  BenchmarkRunner runner(request.bound, sides, request.score_pattern, workspace);
  BehaviourWatch start_watch(workspace.directory);
  Vetting result{.start_peak_bytes = start_watch.behaviour(runner.run_first(0, start_watch)).peak_bytes};
  PageWatch watch(workspace.directory, request.candidate);
  const Findings findings = findings_of([&] {
    result.peak_bytes = watch.behaviour(runner.run_first(1, watch)).peak_bytes;
    throw_if_error(runner.compare_outputs());
  });
  const Finding* error = first_error(findings);
  if (error != nullptr && !error->is(codes::output_differs)) throw Failure(findings);
  result.misbehaved = error != nullptr;
  result.objection =
      result.misbehaved ? error->message : objection_to(request, watch.evidence(), result.peak_bytes, workspace.hashes);
  return result;
}

}  // namespace pgo
