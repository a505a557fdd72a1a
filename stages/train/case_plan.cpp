#include "stages/train/case_plan.hpp"

#include <numeric>

#include "driver/workload/corpus.hpp"
#include "driver/workload/notes.hpp"

namespace pgo {
namespace {

constexpr size_t exit_statuses = 256;
constexpr double cost_of_counters = 20;

// They may never be run, so they add no dependency and no demand.
Workload read_lessons(const Fields& stage) {
  const auto name = stage.text("learn_from");
  Uses unused;
  const Workload lessons = name ? read_test_workload(stage.recipe().fields(unused), *name) : Workload{};
  const bool needs_more = !lessons.references.empty() || lessons.has_ctest() || !lessons.tools().empty();
  return lessons.cases.empty() || needs_more ? Workload{} : lessons;
}

// Without the cases before it, or with counters, it may well fail. That must not cost the rest of the training.
Case as_a_lesson(Case each) {
  each.name = fmt::format("{} (of the benchmark)", each.name);
  each.is_of_a_corpus = false;
  each.outputs.clear();
  each.exit_codes.resize(exit_statuses);
  std::iota(each.exit_codes.begin(), each.exit_codes.end(), 0);
  if (each.timeout) *each.timeout *= cost_of_counters;
  return each;
}

}  // namespace

CasePlan::CasePlan(const Fields& stage)
    : workload(read_stage_workload(stage)),
      lessons(read_lessons(stage)),
      is_balanced(stage.boolean("balance").value_or(std::ranges::any_of(workload.cases, &Case::is_of_a_corpus))) {
  if (workload.name == "train" && !held_back_workload(stage).cases.empty())
    std::erase_if(workload.cases, std::mem_fn(&Case::is_held_back));
}

Workload CasePlan::to_run(const fs::path& shared, const Tree* trained) const {
  Workload planned = workload;
  const Strings slow = WorkloadNotes(shared, lessons).slow_cases();
  for (const auto& each : lessons.cases) {
    if (has(slow, each.name)) planned.cases.push_back(as_a_lesson(each));
  }
  if (trained == nullptr || trained->origin.case_weights.empty()) return planned;
  const auto& weights = trained->origin.case_weights;
  std::erase_if(planned.cases, [&](const Case& each) { return each.is_of_a_corpus && !weights.contains(each.name); });
  for (auto& each : planned.cases) {
    if (is_balanced && weights.contains(each.name)) each.weight = weights.at(each.name);
  }
  return planned;
}

}  // namespace pgo
