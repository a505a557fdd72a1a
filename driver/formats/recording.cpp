#include "driver/formats/recording.hpp"

namespace pgo {

void AddressSpaces::map(uint32_t pid, Mapping mapping) {
  latest_by_start_[mapping.start] = mapping;
  processes_[pid].mappings.emplace(mapping.time, std::move(mapping));
}

void AddressSpaces::fork(uint32_t child, uint32_t parent, uint64_t time) {
  if (child != parent) processes_[child].births[time] = parent;
}

const Mapping* AddressSpaces::find(uint32_t pid, uint64_t time, uint64_t address) const {
  if (!knows(pid)) {
    const auto after = latest_by_start_.upper_bound(address);
    return after != latest_by_start_.begin() && std::prev(after)->second.holds(address) ? &std::prev(after)->second
                                                                                        : nullptr;
  }
  // The limit is for a damaged file in which processes are each other's parents.
  for (int generation = 0; generation < 100 && knows(pid); ++generation) {
    const ProcessHistory& process = processes_.at(pid);
    const auto later = process.births.upper_bound(time);
    std::pair<uint64_t, uint32_t> birth{0, 0};
    // Without a time, the sample may be from before any exec.
    if (later != process.births.begin()) birth = time == any_time ? *process.births.begin() : *std::prev(later);
    for (auto entry = std::reverse_iterator(process.mappings.upper_bound(time)); entry != process.mappings.rend();
         ++entry) {
      if (entry->first < birth.first && time != any_time) break;
      if (entry->second.holds(address)) return &entry->second;
    }
    if (birth.second == 0) break;
    pid = birth.second;
    if (time != any_time) time = birth.first;
  }
  return nullptr;
}

const std::string& AddressSpaces::build_id_of(const Mapping& mapping) const {
  const auto listed = build_ids_.find(mapping.file);
  return mapping.build_id.empty() && listed != build_ids_.end() ? listed->second : mapping.build_id;
}

}  // namespace pgo
