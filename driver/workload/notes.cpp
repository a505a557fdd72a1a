#include "driver/workload/notes.hpp"

#include <cmath>

#include "driver/util/process.hpp"

namespace pgo {

WorkloadNotes::WorkloadNotes(const fs::path& shared, const Workload& workload)
    : workload_(workload), stem_(shared / "workloads" / workload.identity) {}

void WorkloadNotes::forget_slow_cases(const fs::path& shared) {
  for (const auto& file : glob_files(shared / "workloads", "*.slow")) fs::remove(file);
}

size_t WorkloadNotes::quickest_case() const {
  const Json seconds = load_json(file(".seconds"));
  // A ctest case is never chosen, since ctest can run only in the build tree.
  const auto cost = [&](const Case& each) {
    return seconds.has_key(each.name) && !each.ctest ? seconds[each.name].number() : HUGE_VAL;
  };
  return static_cast<size_t>(std::ranges::min_element(workload_.cases, {}, cost) - workload_.cases.begin());
}

double WorkloadNotes::seconds_of(size_t case_index) const {
  return load_json(file(".seconds"))[workload_.cases.at(case_index).name].number();
}

void WorkloadNotes::set_seconds(const std::map<std::string, double>& by_case) const {
  write_file(file(".seconds"), Json(by_case).dump());
}

Descriptor wait_to_run_workloads(const fs::path& shared) { return lock_file(shared / "workloads" / "running.lock"); }

}  // namespace pgo
