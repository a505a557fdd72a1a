#include "driver/tools/converters.hpp"

#include "driver/formats/sample_export.hpp"
#include "driver/tools/log_excerpt.hpp"
#include "driver/tools/notrack.hpp"

namespace pgo {
namespace {

fs::path tally_beside(const fs::path& output, Runner& runner) {
  fs::path file = fs::path(output).replace_extension(".tally");
  runner.journal(fmt::format("# add up the recording's samples by address, into {}", file.string()));
  return file;
}

}  // namespace

void convert_for_autofdo(const BinarySamples& binary, const std::string& converter, const Toolchain& toolchain,
                         Runner& runner, const fs::path& output) {
  const fs::path tally = tally_beside(output, runner);
  Strings argv{converter == google_converter ? converter : toolchain.tool(converter).string(),
               "--binary=" + binary.file.string(), "--format=text"};
  if (converter == google_converter) {
    write_for_create_llvm_prof(binary, tally);
    append(argv, {"--profiler=text", "--profile=" + tally.string(), "--out=" + output.string(),
                  fmt::format("--use_lbr={}", binary.has_branches())});
  } else {
    write_for_profgen(binary, tally);
    append(argv, {"--unsymbolized-profile=" + tally.string(), "--use-offset=0", "--output=" + output.string()});
  }
  runner.require("convert-" + binary.file.filename().string(), {argv});
}

double convert_for_bolt(const BinarySamples& binary, const Toolchain& toolchain, Runner& runner,
                        const fs::path& output) {
  if (!binary.has_branches()) {
    runner.journal(fmt::format("# add up the recording's samples by function, into {}", output.string()));
    write_sampled_fdata(binary, output);
    return 0;
  }
  const fs::path tally = tally_beside(output, runner);
  write_preaggregated(binary, tally);
  const bolt::Input input(binary.file, runner);
  // This is perf2bolt, under the name that every installation has. Strict mode would take three times the memory.
  const ToolRun run = runner.require("convert-" + binary.file.filename().string(),
                                     {{toolchain.tool("llvm-bolt"), input.file(), "-aggregate-only", "-pa", "-strict=0",
                                       "-p", tally, "-o", output, fmt::format("-thread-count={}", runner.jobs())}});
  const Strings mismatched = log_lines_with(run.log, {"traces mismatching"}, 1);
  return mismatched.empty() ? 0 : parse_real(between(mismatched[0], "(", "%")).value_or(0) / 100;
}

}  // namespace pgo
