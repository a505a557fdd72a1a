#include "stages/benchmark/timing_method.hpp"

#include <algorithm>

namespace pgo {
namespace {

using Clock = TimingMethod::Clock;

// Within these limits, processor time and wall time agree on a quiet machine.
constexpr double most_waiting = 0.1;
constexpr double most_threads = 1.15;

// Why processor time would not be the time that the user waits; empty if it would.
std::string objection_to_cpu(const Workload& workload, const std::vector<Behaviour>& behaviours) {
  if (workload.has_server()) return "the workload is a server";
  const double waiting = std::ranges::max(behaviours, {}, &Behaviour::waiting).waiting;
  if (waiting > most_waiting) return fmt::format("the workload waits for {} of its time", format_percent(waiting));
  const double threads = std::ranges::max(behaviours, {}, &Behaviour::threads).threads;
  return threads > most_threads ? fmt::format("the workload runs {:.1f} threads at once", threads) : "";
}

std::string objection_to_sharing(const Workload& workload, const TimingFacts& facts) {
  for (const auto& each : workload.cases) {
    if (each.ctest) return "tests may share files";
    for (const auto& output : each.outputs) {
      if (!output.expand().starts_with("${scratch}")) return "the workload writes " + output.expand();
    }
  }
  uint64_t memory = 0;
  for (const auto& behaviour : facts.behaviours) {
    if (!behaviour.shared.empty()) return "the workload " + behaviour.shared;
    memory += behaviour.peak_bytes * facts.lanes;
  }
  return memory > facts.usable_memory / 2 ? fmt::format("together they would need {}", format_bytes(memory)) : "";
}

}  // namespace

bool runs_threads(const Behaviour& behaviour) { return behaviour.threads > most_threads; }

TimingMethod choose_timing_method(const Workload& workload, const TimingFacts& facts) {
  constexpr const char* by_request = "the recipe asks for it";
  if (facts.requested && facts.requested != Clock::cpu) return {*facts.requested, false, by_request};
  const std::string not_cpu = objection_to_cpu(workload, facts.behaviours);
  if (!facts.requested && !not_cpu.empty()) return {Clock::wall, false, not_cpu};
  const std::string why_cpu = facts.requested ? by_request : "the workload computes on one core";
  const std::string not_shared = not_cpu.empty() ? objection_to_sharing(workload, facts) : not_cpu;
  if (not_shared.empty()) return {Clock::cpu, true, why_cpu};
  return {Clock::cpu, false, fmt::format("{}; the sides run one after the other, as {}", why_cpu, not_shared)};
}

}  // namespace pgo
