#include "driver/cli/last_run.hpp"

#include "driver/recipe/snapshot.hpp"
#include "stages/kinds.hpp"

namespace pgo::cli {
namespace {

// The recipe does not record the run's --llvm. A run with two compilers has at most one LLVM.
std::string installed_toolchain_of(const RunResult& result) {
  Strings installed;
  for (const auto& toolchain : result.toolchains) {
    const bool is_llvm = ToolchainRequest::parse(toolchain.directory).gcc.empty();
    if (!is_within(toolchain.directory, result.work_dir) && (is_llvm || result.toolchains.size() == 1))
      installed.push_back(toolchain.directory);
  }
  return installed.size() == 1 ? installed[0] : "";
}

}  // namespace

LastRun::LastRun(const Arguments& arguments, const WorkDir& work, const RunResult& result) : result_(result) {
  const std::string llvm = arguments.llvm.empty() ? installed_toolchain_of(result) : toolchain_spec(arguments);
  Restored restored = restore_snapshot(load_json(work.invocation()));
  if (is_folder(restored.cwd)) fs::current_path(restored.cwd);
  recipe_ = std::make_unique<Recipe>(std::move(restored.document), restored.settings);
  session_ = std::make_unique<Session>(*recipe_, stage_kinds(),
                                       Options{.work_dir = work.root(), .llvm = llvm, .jobs = jobs_of(arguments)});
}

void LastRun::load_records() {
  for (const auto& stage : result_.stages) {
    const auto record = Record::load(session_->work().record(stage.name));
    if (!record || (stage.status != Status::ran && stage.status != Status::cached)) continue;
    if (const Strings changed = record->outputs.reads.changed(session_->hashes());
        stage.kind == "build" && !changed.empty())
      fail(codes::source_changed, fmt::format("{} since \"{}\" was built", describe_changes(changed), stage.name),
           "Run the recipe again first.");
    session_->records()[stage.name] = *record;
  }
}

}  // namespace pgo::cli
