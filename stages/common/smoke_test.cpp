#include "stages/common/smoke_test.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/workload/executor.hpp"

namespace pgo {

void check_edited_binary(const fs::path& original, const fs::path& edited) {
  const ElfFacts before = read_elf(original).value_or(ElfFacts{});
  const ElfFacts after = read_elf(edited).value_or(ElfFacts{});
  const auto is_cut = [&](const ElfSegment& segment) {
    return segment.offset + segment.file_size > fs::file_size(edited);
  };
  if (after.segments.empty() || std::ranges::any_of(after.segments, is_cut)) {
    fail(codes::broken_binary, fmt::format("{} is not a whole ELF file", edited.string()),
         "Try another LLVM release with --llvm.");
  }
  if (before.was_bolted() && !after.was_bolted()) {
    fail(codes::broken_binary, fmt::format("{} has lost BOLT's mark", edited.string()),
         "Try another LLVM release with --llvm.");
  }
  if (after.executable_stack && !before.executable_stack) {
    fail(codes::broken_binary, fmt::format("{} would run with an executable stack", edited.string()),
         "Remove -use-gnu-stack from the bolt stage's flags. It is not needed: the install stage strips with "
         "llvm-strip.");
  }
}

void smoke_test(const Context& context, const Workload& workload, const Build& build, const Environment& env) {
  Workload first{workload.name, {workload.cases.at(0)}};
  first.cases[0].repeat = 1;
  std::vector<Job> jobs = make_jobs(first, context.site(&build), context.runner);
  jobs.resize(1);
  overlay(jobs[0].command.env, env);
  if (auto& client = jobs[0].client) overlay(client->env, env);

  context.runner.progress().activity("checking that it runs");
  Findings findings =
      findings_of([&] { run_jobs(first, jobs, context.runner, {.log_name = "smoke-test", .journal = false}); });
  for (auto& finding : findings) {
    if (!finding.is(codes::workload_failed)) continue;
    finding.code = codes::broken_binary.name;
    finding.status = codes::broken_binary.status;
    finding.message = "the result fails a run that passed in training: " + finding.message;
    finding.fix =
        "If the workload cannot be run twice, or not from here, set \"smoke_test\": false on this stage. "
        "Otherwise the binary is damaged: try fewer BOLT flags, no strip, or another LLVM release.";
  }
  throw_if_error(findings);
}

Strings workload_tools(const Workload* workload) {
  const auto replays = [](const Case& each) { return each.replay.has_value(); };
  if (workload == nullptr || std::ranges::none_of(workload->cases, replays)) return {};
  return {"clang", "clang++"};
}

}  // namespace pgo
