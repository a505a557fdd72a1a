#include "stages/benchmark/slow_cases.hpp"

namespace pgo {

Findings note_slow_cases(const Measurement& measurement, double max_slowdown, const WorkloadNotes& notes) {
  Findings findings;
  const Strings trained = notes.slow_cases();
  if (!trained.empty()) {
    findings.push_back(note(
        codes::benchmark_on_training,
        fmt::format("no longer held out, since the training took in what had become slower: {}", join_some(trained)),
        "The gain there may be too high. Add such work to the training, and give the benchmark other input."));
  }
  if (measurement.compared().empty()) return findings;
  const MeasuredSide& best = measurement.sides.back();
  Strings slow;
  for (const auto& loss : measurement.losses_of(best, max_slowdown)) {
    if (!has(trained, loss.name)) slow.push_back(loss.name);
  }
  if (slow.empty()) return findings;
  notes.set_slow_cases(concatenated({trained, slow}));
  findings.push_back(note(codes::slower_case,
                          fmt::format("{} is slower than {} on {}, which its training will take in", best.stage,
                                      measurement.reference().stage, join_some(slow)),
                          "Run again."));
  return findings;
}

}  // namespace pgo
