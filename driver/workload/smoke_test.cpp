#include "driver/workload/smoke_test.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/util/read_watch.hpp"
#include "driver/workload/notes.hpp"
#include "driver/workload/time_limit.hpp"

namespace pgo {
namespace {

// A rewrite that breaks a program nearly always breaks its start.
constexpr double longest_smoke_test = 5;
// A quicker test is worth repeating on the same bytes, because a program can work in one directory and fail in another.
constexpr double seconds_worth_saving = 2;

fs::path marker_of(const Workload& workload, const Tree& tree, const Workspace& workspace) {
  Strings identity = describe_cases(workload);
  for (const auto& binary : tree.binaries) identity.push_back(workspace.hashes.of(binary.file));
  return workspace.shared / "smoke-tests" / hash_text(join(identity, "\n")).substr(0, 32);
}

// The first command of each of the cases from `first` to `last`.
Findings run_cases(BoundWorkload bound, size_t first, size_t last, const Tree& tree, const Workspace& workspace,
                   const Environment& env) {
  // A short case must come to its end, or a program that hangs would pass.
  const bool is_long =
      first == last && WorkloadNotes(workspace.shared, bound.workload).seconds_of(first) > longest_smoke_test;
  std::vector<Case>& cases = bound.workload.cases;
  cases = {cases.begin() + static_cast<ptrdiff_t>(first), cases.begin() + static_cast<ptrdiff_t>(last) + 1};
  std::vector<Job> jobs = make_jobs(bound, &tree, workspace);
  jobs.erase(std::ranges::unique(jobs, {}, &Job::case_index).begin(), jobs.end());
  for (auto& job : jobs) {
    overlay(job.command.env, env);
    if (job.client) overlay(job.client->env, env);
  }
  workspace.runner.progress().activity("checking that it runs");
  TimeLimit limit(bound.workload, longest_smoke_test, true);
  Findings problems = is_long ? findings_of([&] { limit.run(jobs, workspace.runner, "smoke-test"); }) : Findings{};
  if (is_long && (problems.empty() || !limit.has_confined())) return problems;
  return findings_of(
      [&] { run_jobs(bound.workload, jobs, workspace.runner, {.log_name = "smoke-test", .journal = false}); });
}

}  // namespace

void check_edited_binary(const fs::path& original, const fs::path& edited) {
  const ElfFacts before = require_elf(original);
  const std::optional<ElfFacts> after = read_elf(edited);
  const auto is_cut = [&](const ElfSegment& segment) {
    return segment.offset + segment.file_size > fs::file_size(edited);
  };
  if (!after || after->segments.empty() || std::ranges::any_of(after->segments, is_cut)) {
    fail(codes::broken_binary, fmt::format("{} is not a whole ELF file", edited.string()),
         "Try another LLVM release with --llvm.");
  }
  if (before.was_bolted() && !after->was_bolted()) {
    fail(codes::broken_binary, fmt::format("{} has lost BOLT's mark", edited.string()),
         "Try another LLVM release with --llvm.");
  }
  if (after->executable_stack && !before.executable_stack) {
    fail(codes::broken_binary, fmt::format("{} would run with an executable stack", edited.string()),
         "Remove -use-gnu-stack from the bolt stage's flags. It is not needed: the install stage strips with "
         "llvm-strip.");
  }
}

Workload smoke_test_of(const Workload& training) {
  Workload once = training;
  for (auto& each : once.cases) each.repeat = 1;
  return once;
}

bool has_passed_smoke_test(const Workload& workload, const Tree& tree, const Workspace& workspace) {
  return is_file(marker_of(workload, tree, workspace));
}

void smoke_test(const BoundWorkload& bound, const Tree& tree, const Workspace& workspace, const Environment& env) {
  const WorkloadNotes notes(workspace.shared, bound.workload);
  const size_t quickest = notes.quickest_case();
  ReadWatch watch(
      {tree.directory, tree.origin.build_directory},
      [](const fs::path& folder) { return folder.filename() == "CMakeFiles"; }, workspace.runner.progress());
  Findings findings;
  const Stopwatch stopwatch;
  workspace.runner.reporting_to(watch, [&] {
    findings = run_cases(bound, quickest, quickest, tree, workspace, env);
    // The quickest case may need files that the earlier cases write.
    if (!findings.empty() && quickest > 0) findings = run_cases(bound, 0, quickest, tree, workspace, env);
  });
  const auto is_program_of_tree = [&](const fs::path& file) {
    return std::ranges::any_of(tree.binaries,
                               [&](const Binary& binary) { return binary.executable && binary.file == file; });
  };
  // If the watch saw no read at all, not even of the program, it did not work and proves nothing.
  const std::set<fs::path>& read = watch.accesses().read;
  if (findings.empty() && stopwatch.seconds() >= seconds_worth_saving && !read.empty() &&
      std::ranges::all_of(read, is_program_of_tree))
    write_file(marker_of(bound.workload, tree, workspace), "");
  if (findings.empty()) return;
  // In a race, a plain build gets here even if every training has failed.
  const bool has_never_passed = tree.origin.profile.empty() && notes.seconds_of(quickest) == 0;
  if (has_never_passed || !findings[0].is(codes::workload_failed)) throw Failure(findings);
  throw Failure(findings[0].as_evidence_for(error(
      codes::broken_binary, "the result fails a run that passed in training: " + findings[0].message,
      "Try the command by hand. If the workload cannot be run twice, or not from here, set \"smoke_test\": false on "
      "this stage.")));
}

}  // namespace pgo
