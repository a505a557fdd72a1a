#include "driver/workload/smoke_test.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/workload/job_runner.hpp"

namespace pgo {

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
  Workload first{training.name, {training.cases.at(0)}, training.references};
  first.cases[0].repeat = 1;
  return first;
}

void smoke_test(const BoundWorkload& bound, const Tree& tree, const Workspace& workspace, const Environment& env) {
  std::vector<Job> jobs = make_jobs(bound, &tree, workspace);
  jobs.resize(1);
  overlay(jobs[0].command.env, env);
  if (auto& client = jobs[0].client) overlay(client->env, env);

  workspace.runner.progress().activity("checking that it runs");
  const Findings findings = findings_of(
      [&] { run_jobs(bound.workload, jobs, workspace.runner, {.log_name = "smoke-test", .journal = false}); });
  if (findings.empty()) return;
  if (!findings[0].is(codes::workload_failed)) throw Failure(findings);
  throw Failure(findings[0].as_evidence_for(error(
      codes::broken_binary, "the result fails a run that passed in training: " + findings[0].message,
      "Try the command by hand. If the workload cannot be run twice, or not from here, set \"smoke_test\": false on "
      "this stage.")));
}

}  // namespace pgo
