// `pack`: a work directory as one file, for a later job of a CI service to go on from.
#include "driver/build_system/cmake/trim.hpp"
#include "driver/cli/commands.hpp"
#include "driver/compiler/front_end_cache.hpp"
#include "driver/engine/record.hpp"
#include "driver/report/style.hpp"
#include "driver/tools/runner.hpp"
#include "driver/util/shell.hpp"

namespace pgo::cli {

ExitStatus pack(const Arguments& arguments) {
  const WorkDir work = find_work_dir(arguments);
  last_result(work);
  const fs::path archive =
      resolve(fs::current_path(),
              arguments.output.empty() ? work.root().filename().string() + "-work.tar.gz" : arguments.output);
  if (is_within(archive, work.root()))
    fail(codes::invalid_usage, "the archive cannot lie in the directory that it holds", "Give -o another place.");
  const Descriptor lock = work.claim();
  for (const auto& stage : list_directory(work.root() / "stages")) {
    if (const auto record = Record::load(work.record(stage.filename())); record && record->outputs.tree)
      trim_build(*record->outputs.tree);
  }

  // The posix format keeps times to the nanosecond, as Ninja compares them.
  const TemporaryDirectory logs;
  const fs::path name = work.root().filename();
  Runner(logs.path())
      .require("tar", {{"tar", "--format=posix", "--auto-compress", "--create", "--file", archive, "--directory",
                        work.root().parent_path(), "--anchored", "--no-wildcards", "--exclude",
                        name / front_end_directory(work.shared()).lexically_relative(work.root()), "--", name}});
  say(fmt::format("Wrote {} ({}). Unpack it at the same path: {}\n", short_path(archive),
                  format_bytes(fs::file_size(archive)),
                  shell_join({"tar", "-xf", archive.filename(), "-C", work.root().parent_path()})));
  if (arguments.json) print_json({}, {}, Json::object({{"work_dir", work.root()}, {"archive", archive}}));
  return ExitStatus::done;
}

}  // namespace pgo::cli
