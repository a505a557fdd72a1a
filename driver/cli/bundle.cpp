#include "driver/bundle/reader.hpp"
#include "driver/bundle/writer.hpp"
#include "driver/cli/commands.hpp"
#include "driver/report/style.hpp"
#include "stages/kinds.hpp"

namespace pgo::cli {

ExitStatus bundle(const Arguments& arguments) {
  const WorkDir work = find_work_dir(arguments);
  const RunResult result = last_result(work);
  if (result.stages.empty())
    fail(codes::missing_input, "the last run's recipe was refused, so there is no run to pack",
         "Share the recipe file itself.");
  const Descriptor lock = work.claim();
  const std::string name = arguments.output.empty() ? result.recipe + ".bundle.tar.gz" : arguments.output;
  const fs::path file = resolve(fs::current_path(), name);
  if (fs::exists(file) && !(is_file(file) && (fs::is_empty(file) || Bundle::is_one(file)))) {
    fail(codes::foreign_file, fmt::format("{} exists, and is not a bundle", name), "Name another file with -o.");
  }
  const WrittenBundle written =
      write_bundle(work, result, stage_kinds(), arguments.with_profiles, arguments.included, file);

  std::string listing = fmt::format("Wrote {} ({}). It holds:\n", name, format_bytes(fs::file_size(file)));
  for (const auto& line : written.contents) listing += fmt::format("  {}\n", printable(line));
  say(listing + "Look through it before you share it: tar tzf shows every file.\n");
  print_findings(written.findings);
  if (arguments.json)
    print_json({}, written.findings,
               Json::object({{"file", file}, {"contents", written.contents}, {"markdown", written.markdown}}));
  else
    print_result("\n" + written.markdown);
  return ExitStatus::done;
}

}  // namespace pgo::cli
