#include "stages/build/atomic_counters.hpp"

#include <algorithm>

#include "driver/model/observations.hpp"
#include "driver/project/project_model.hpp"
#include "driver/workload/notes.hpp"

namespace pgo {
namespace {

bool mentions_concurrency(const fs::path& source) {
  static const Strings marks{"pthread_create", "thrd_create", "<thread>", "<future>", "<execution>",
                             "pragma omp",     "tbb",         "fork(",    "fork (",   "daemon("};
  return std::ranges::any_of(files_below(source, holds_no_inputs), [](const fs::path& file) {
    if (!is_source_or_header(file)) return false;
    const std::string text = read_file(file);
    return std::ranges::any_of(marks, [&](const std::string& mark) { return contains(text, mark); });
  });
}

}  // namespace

bool is_known_to_need_atomics(const std::vector<const Workload*>& trainings, const fs::path& shared) {
  return std::ranges::any_of(
      trainings, [&](const Workload* each) { return WorkloadNotes(shared, *each).is_concurrent() == true; });
}

bool is_likely_to_need_atomics(const std::vector<const Workload*>& trainings, const fs::path& source, bool may_wait,
                               const Workspace& workspace) {
  if (is_known_to_need_atomics(trainings, workspace.shared)) return true;
  if (!mentions_concurrency(source)) return false;
  // Many programs can start threads, and do not in their training.
  return std::ranges::any_of(trainings, [&](const Workload* each) {
    const WorkloadNotes notes(workspace.shared, *each);
    if (may_wait && !notes.is_concurrent()) notes.wait_for_trial(workspace.runner.progress());
    return notes.is_concurrent().value_or(true);
  });
}

}  // namespace pgo
