// What every form of a perf recording comes down to: samples, and the mappings that give their addresses a meaning.
#pragma once

#include <map>

#include "driver/util/files.hpp"

namespace pgo {

struct Branch {
  uint64_t from = 0;
  uint64_t to = 0;
  bool operator==(const Branch&) const = default;
};

struct Sample {
  uint32_t pid = 0;
  uint64_t time = 0;  // orders it among the mappings; in a perf.data, nanoseconds
  uint64_t address = 0;
  std::vector<Branch> branches;  // newest first
};

struct Mapping {
  uint64_t start = 0;
  uint64_t size = 0;
  uint64_t file_offset = 0;
  uint64_t time = 0;
  std::string file;
  std::string build_id = {};

  bool holds(uint64_t address) const { return address - start < size; }
};

// The executable mappings of each process over time. llvm-profgen keeps one load address for all processes, and so
// drops most samples of a parallel workload; this keeps them all.
class AddressSpaces {
 public:
  // For a format whose samples have no times.
  static constexpr uint64_t any_time = UINT64_MAX;

  void add_build_id(const std::string& file, const std::string& id) { build_ids_[file] = id; }
  void map(uint32_t pid, Mapping mapping);
  void fork(uint32_t child, uint32_t parent, uint64_t time);
  void exec(uint32_t pid, uint64_t time) { processes_[pid].births[time] = 0; }

  bool knows(uint32_t pid) const { return processes_.contains(pid); }
  const Mapping* find(uint32_t pid, uint64_t time, uint64_t address) const;
  // Empty if the recording has none.
  const std::string& build_id_of(const Mapping& mapping) const;

 private:
  struct ProcessHistory {
    std::multimap<uint64_t, Mapping> mappings;  // by time
    std::map<uint64_t, uint32_t> births;        // by time: the parent's pid for a fork, or 0 for an exec
  };

  std::map<uint32_t, ProcessHistory> processes_;
  // For samples that name no known process.
  std::map<uint64_t, Mapping> latest_by_start_;
  std::map<std::string, std::string> build_ids_;
};

using SampleVisitor = std::function<void(const AddressSpaces&, const Sample&)>;

}  // namespace pgo
