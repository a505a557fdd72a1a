#include "driver/tools/sampler.hpp"

#include <fmt/format.h>

#include "driver/util/json.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/process.hpp"

namespace pgo::sampler {
namespace {

std::optional<fs::path> program() { return find_helper("pgo-sampler"); }

std::string try_it() {
  if (host_architecture() != "x86_64")
    return fmt::format("software branch records need x86-64, and this is {}", host_architecture());
  if (!program())
    return "pgo-sampler was not built or installed with pgo-driver (it needs Zydis: apt install libzydis-dev)";
  const TemporaryDirectory scratch;
  const fs::path summary = scratch.path() / "summary.json";
  // On a busy machine, a short command can end before the sampler gets a turn.
  for (int length = 5000; length < 1'000'000; length *= 5) {
    Strings argv = prefix({scratch.path() / "perf.data", 1, 0, summary});
    append(argv, {"/bin/sh", "-c", fmt::format("i=0; while [ $i -lt {} ]; do i=$((i+1)); done", length)});
    fs::remove(summary);
    if (!query_program(argv)) return "pgo-sampler fails to start";
    const Json totals = load_json(summary);
    if (totals["branches"].count() > 0) return "";
    if (totals["refused"].count() > 0) break;
  }
  return "ptrace is forbidden here (by kernel.yama.ptrace_scope above 1, by a debugger, or by a container: start it "
         "with --cap-add SYS_PTRACE)";
}

}  // namespace

const std::string& problem() {
  static const std::string answer = try_it();
  return answer;
}

Strings prefix(const Request& request) {
  return {program().value_or("pgo-sampler"), request.output, fmt::to_string(request.overhead),
          fmt::to_string(request.linger),    "forecast",     request.summary};
}

bool is_sampler(int pid) {
  std::error_code gone;
  return fs::equivalent(fmt::format("/proc/{}/exe", pid), program().value_or(""), gone);
}

}  // namespace pgo::sampler
