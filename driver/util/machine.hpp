// What this machine, or the container on it, has to offer.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

inline constexpr uint64_t mebibyte = uint64_t{1} << 20U;
inline constexpr uint64_t gibibyte = uint64_t{1} << 30U;

int usable_cores();
// The numbers of the cores that this process may run on.
std::vector<int> allowed_cores();
// For the calling thread.
void move_to_core(int core);
uint64_t machine_memory();
uint64_t usable_memory();
// From now on, `usable_memory` is no more than this.
void limit_memory(uint64_t bytes);
// Lowers `jobs` until each job can have a gibibyte of memory. The result is at least one.
int jobs_within_memory(int jobs);
// On the file system where `path` is, or would be created.
uint64_t free_disk(const fs::path& path);
// These read under /proc, where a process may end at any moment. They then return an empty result.
std::string read_proc_file(const fs::path& file);
Paths proc_entries(const fs::path& directory);

std::string host_name();
std::string host_architecture();
// Empty where the kernel gives none.
std::string processor_name();
// The model and the features of the first processor, as the kernel words them.
std::string processor_identity();

}  // namespace pgo
