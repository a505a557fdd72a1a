#include "stages/train/method.hpp"

#include <algorithm>

#include "driver/tools/bolt.hpp"
#include "driver/tools/perf.hpp"
#include "driver/tools/sampler.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

using enum Method;

std::string obstacle_to(Method method, const Obstacles& obstacles) {
  if (method == instrument) return obstacles.instrument();
  if (method == branches) return obstacles.branches();
  return method == steps ? obstacles.steps() : obstacles.samples();
}

[[noreturn]] void refuse(Method requested, const std::string& problem, ProfileKind kind, const Obstacles& obstacles) {
  Strings working;
  for (const Method other : {branches, instrument, steps, samples}) {
    if (other == instrument && kind != ProfileKind::bolt) continue;
    if (obstacle_to(other, obstacles).empty())
      working.push_back(fmt::format("\"{}\"{}", to_string(other), other == samples ? " (weaker)" : ""));
  }
  std::string fix = working.empty() ? "No method of sampling works here."
                                    : fmt::format("Set \"method\" to one that works here: {}.", join(working, ", "));
  if (kind != ProfileKind::bolt) fix += " Instrumented PGO (the built-in \"pgo\") works anywhere.";
  fail(requested == samples ? codes::missing_tool : codes::no_branch_records,
       fmt::format("the method \"{}\" cannot work here: {}", to_string(requested), problem), fix);
}

}  // namespace

const Strings& method_names() {
  static const Strings names{"auto", "instrument", "branches", "steps", "samples"};
  return names;
}

std::string_view to_string(Method method) { return method_names().at(static_cast<size_t>(method)); }

Method method_named(std::string_view name) {
  return static_cast<Method>(std::ranges::find(method_names(), name) - method_names().begin());
}

Obstacles Obstacles::here(ProfileKind kind) {
  return {[] { return std::string(); }, [kind] { return perf::probe_branches(kind == ProfileKind::bolt).problem; },
          [] { return sampler::problem(); }, [] { return perf::probe_samples().problem; }};
}

Choice choose_method(Method requested, ProfileKind kind, const Obstacles& obstacles) {
  if (requested == instrument || has_counters(kind)) return {instrument, "the recipe asks for it"};
  if (requested != automatic) {
    if (const std::string problem = obstacle_to(requested, obstacles); !problem.empty())
      refuse(requested, problem, kind, obstacles);
    return {requested, "the recipe asks for it"};
  }
  Strings problems;
  for (const Method method : {branches, instrument, steps}) {
    if (method == instrument && kind != ProfileKind::bolt) continue;
    const std::string problem = obstacle_to(method, obstacles);
    if (problem.empty()) return {method, problems.empty() ? "this machine has branch records" : join(problems, "; ")};
    problems.push_back(problem);
  }
  // Instrument anyway, since the lack of memory is only an estimate.
  if (kind == ProfileKind::bolt) return {instrument, "no method of sampling works here"};
  refuse(automatic, join(problems, "; "), kind, obstacles);
}

std::string lack_of_memory_to_instrument(const Tree& tree) {
  for (const auto& binary : tree.optimized()) {
    const uint64_t needed = bolt::estimate(bolt::Task::instrument, binary.file).memory;
    if (needed <= usable_memory()) continue;
    return fmt::format("instrumenting {} would take about {}, and this machine has {}", binary.target,
                       format_bytes(needed), format_bytes(usable_memory()));
  }
  return "";
}

}  // namespace pgo
