#include "stages/train/method.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/tools/bolt.hpp"
#include "driver/tools/perf.hpp"
#include "driver/tools/sampler.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

using enum Method;

std::string obstacle_to_instrumenting(const std::vector<Binary>& binaries) {
  const auto is_static = [](const Binary& each) { return each.executable && !require_elf(each.file).has_interpreter; };
  if (std::ranges::any_of(binaries, is_static)) return "the program is static";
  for (const auto& binary : binaries) {
    const uint64_t needed = bolt::estimate(bolt::Task::instrument, binary.file).memory;
    if (needed <= usable_memory()) continue;
    return fmt::format("instrumenting {} would take about {}, and this machine has {}", binary.target,
                       format_bytes(needed), format_bytes(usable_memory()));
  }
  return "";
}

[[noreturn]] void refuse(Method requested, const std::string& problem, ProfileKind kind, const Obstacles& obstacles) {
  Strings working;
  for (const Method other : {branches, instrument, steps, samples}) {
    if (other == instrument && kind != ProfileKind::bolt) continue;
    if (obstacles(other).empty())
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

Obstacles obstacles_here(ProfileKind kind, const std::vector<Binary>& binaries) {
  return [kind, binaries](Method method) {
    if (method == instrument) return obstacle_to_instrumenting(binaries);
    if (method == branches) return perf::probe_branches(kind == ProfileKind::bolt).problem;
    return method == steps ? sampler::problem() : perf::probe_samples().problem;
  };
}

Choice choose_method(Method requested, ProfileKind kind, const Obstacles& obstacles) {
  if (requested == instrument || has_counters(kind)) return {instrument, "the recipe asks for it"};
  if (requested != automatic) {
    if (const std::string problem = obstacles(requested); !problem.empty()) refuse(requested, problem, kind, obstacles);
    return {requested, "the recipe asks for it"};
  }
  Strings problems;
  for (const Method method : {branches, instrument, steps}) {
    if (method == instrument && kind != ProfileKind::bolt) continue;
    const std::string problem = obstacles(method);
    if (problem.empty()) return {method, problems.empty() ? "this machine has branch records" : join(problems, "; ")};
    problems.push_back(problem);
  }
  // Instrument anyway, since the lack of memory is only an estimate.
  if (kind == ProfileKind::bolt) return {instrument, "no method of sampling works here"};
  refuse(automatic, join(problems, "; "), kind, obstacles);
}

}  // namespace pgo
