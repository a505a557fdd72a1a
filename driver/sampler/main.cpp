// pgo-sampler stands in for `perf record -j any,u`, and needs neither root nor a PMU. `pgo-driver record` runs it.
//
//   pgo-sampler OUTPUT OVERHEAD LINGER forecast|step|verify SUMMARY COMMAND...
//
// It ends as the command did. Its totals go to the file SUMMARY as JSON, or for "-" to stderr in words.
#include <sys/resource.h>
#include <sys/wait.h>

#include <cstdio>

#include "driver/sampler/sampler.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/json.hpp"

namespace pgo::sampler {
namespace {

int sample(const Strings& words) {
  if (words.size() < 6) {
    fmt::print(stderr, "pgo-sampler is a helper of pgo-driver: use `pgo-driver record`.\n");
    return 2;
  }
  Settings settings{
      words[0], {words.begin() + 5, words.end()}, parse_real(words[1]).value_or(1), parse_real(words[2]).value_or(0)};
  if (words[3] != "forecast") settings.technique = words[3] == "step" ? Technique::step : Technique::verify;
  const auto [status, totals] = sample_command(std::move(settings));

  if (words[4] == "-") {
    fmt::print(stderr, "Recorded {} with {} branches in {}.\n", counted(totals.bursts, "sample"),
               format_count(totals.branches), words[0]);
  } else {
    append_file(words[4], Json::object({{"bursts", totals.bursts},
                                        {"branches", totals.branches},
                                        {"steps", totals.steps},
                                        {"mispredicted", totals.mispredicted},
                                        {"refused", totals.refused},
                                        {"seconds", totals.seconds}})
                                  .dump() +
                              "\n");
  }
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  die_by_signal(WTERMSIG(status));
}

}  // namespace
}  // namespace pgo::sampler

int main(int argc, char** argv) {
  try {
    return pgo::sampler::sample({argv + 1, argv + argc});
  } catch (const std::exception& problem) {
    std::fprintf(stderr, "pgo-sampler: %s\n", problem.what());
    return 125;
  }
}
