// `record` and `convert`: recordings for use elsewhere.
#include "driver/cli/commands.hpp"
#include "driver/formats/profile_kind.hpp"
#include "driver/report/style.hpp"
#include "driver/tools/perf.hpp"
#include "driver/tools/sampler.hpp"
#include "driver/util/interrupt.hpp"

namespace pgo::cli {

ExitStatus record(const Arguments& arguments) {
  if (!sampler::problem().empty())
    fail(codes::no_branch_records, sampler::problem(),
         "Use `perf record -j any,u` on a machine that has branch records.");
  const fs::path output = resolve(fs::current_path(), arguments.output.empty() ? "perf.data" : arguments.output);
  if (!can_write_in(output.parent_path()) || is_folder(output))
    fail(codes::missing_input, fmt::format("cannot write to {}", output.string()), "Name another file with -o.");
  if (fs::exists(output) && (!is_file(output) || read_profile_header(output).format > ProfileFormat::empty) &&
      read_file(output, 8) != "PERFILE2") {
    fail(codes::foreign_file, fmt::format("{} exists, and is not a recording", output.string()),
         "Name another file with -o.");
  }
  Strings argv = sampler::prefix({output, arguments.overhead, 60, arguments.quiet ? "/dev/null" : "-"});
  append(argv, arguments.files);
  release_interrupts();
  replace_process(argv);
}

ExitStatus convert(const Arguments& arguments) {
  const fs::path input = resolve(fs::current_path(), arguments.files.at(0));
  if (!is_file(input))
    fail(codes::missing_input, fmt::format("there is no file at {}", input.string()), "Correct the path.");
  if (const ProfileFormat format = read_profile_header(input).format; format != ProfileFormat::perf_data) {
    fail(codes::wrong_profile_kind, fmt::format("{} is {}", input.string(), describe(format)),
         "Give the perf.data that `perf record` wrote.");
  }
  const fs::path output = arguments.output.empty() ? fs::path(arguments.files[0]).replace_extension(".perftext")
                                                   : fs::path(arguments.output);
  if (is_file(output) && !fs::is_empty(output) && read_profile_header(output).format != ProfileFormat::perftext) {
    fail(codes::foreign_file, fmt::format("{} exists, and is not PERFTEXT", output.string()),
         "Name another file with -o.");
  }
  const TemporaryDirectory scratch;
  Runner runner(scratch.path());
  perf::convert_to_perftext(input, resolve(fs::current_path(), output), runner);
  say(fmt::format("Wrote {} ({}).\n", output.string(), format_bytes(fs::file_size(output))));
  return ExitStatus::done;
}

}  // namespace pgo::cli
