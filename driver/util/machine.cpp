#include "driver/util/machine.hpp"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace pgo {
namespace {

uint64_t memory_limit = UINT64_MAX;

// The first words of a file in this process's control group and in each one above it.
std::vector<Strings> cgroup_settings(const char* name) {
  const fs::path root = "/sys/fs/cgroup";
  const std::string groups = is_file("/proc/self/cgroup") ? read_file("/proc/self/cgroup") : "";
  fs::path group = root;
  for (const auto line : split_lines(groups)) {
    if (line.starts_with("0::/")) group = resolve(root, line.substr(4));
  }
  std::vector<Strings> settings;
  for (; is_within(group, root); group = group.parent_path()) {
    if (!is_file(group / name)) continue;
    const std::string text = read_file(group / name);
    const auto words = split_words(text);
    if (!words.empty()) settings.emplace_back(words.begin(), words.end());
  }
  return settings;
}

std::string first_processor_record() {
  const std::string text = is_file("/proc/cpuinfo") ? read_file("/proc/cpuinfo", 8192) : "";
  return text.substr(0, text.find("\n\n"));
}

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

}  // namespace

void move_to_core(int core) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(core, &only);
  sched_setaffinity(0, sizeof only, &only);
}

std::vector<int> allowed_cores() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  std::vector<int> cores;
  for (int core = 0; core < (known ? CPU_SETSIZE : sysconf(_SC_NPROCESSORS_ONLN)); ++core) {
    if (!known || CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

int usable_cores() {
  long cores = std::ssize(allowed_cores());
  for (const auto& words : cgroup_settings("cpu.max")) {
    const auto quota = parse_integer<long>(words.front());
    const auto period = parse_integer<long>(words.back());
    if (quota && period && *period > 0) cores = std::min(cores, (*quota + *period - 1) / *period);
  }
  return static_cast<int>(std::max(cores, 1L));
}

uint64_t machine_memory() {
  auto bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  for (const char* limit : {"memory.max", "memory/memory.limit_in_bytes"}) {
    for (const auto& words : cgroup_settings(limit)) {
      bytes = std::min(bytes, parse_integer<uint64_t>(words.front()).value_or(bytes));
    }
  }
  return bytes;
}

uint64_t usable_memory() { return std::min(machine_memory(), memory_limit); }

void limit_memory(uint64_t bytes) { memory_limit = bytes; }

int jobs_within_memory(int jobs) {
  return static_cast<int>(std::clamp<uint64_t>(usable_memory() / gibibyte, 1, static_cast<uint64_t>(jobs)));
}

uint64_t free_disk(const fs::path& path) {
  fs::path existing = fs::absolute(path);
  while (!is_folder(existing)) existing = existing.parent_path();
  return fs::space(existing).available;
}

std::string processor_name() {
  const std::string record = first_processor_record();
  return std::string(between(between(record, "model name", "\n"), ": ", "\n"));
}

std::string processor_identity() {
  const std::string record = first_processor_record();
  std::string identity;
  for (const auto line : split_lines(record)) {
    for (const char* label : {"model", "cpu family", "flags", "Features", "CPU "}) {
      if (line.starts_with(label)) identity += line;
    }
  }
  return identity;
}

std::string read_proc_file(const fs::path& file) {
  std::string text;
  std::getline(std::ifstream(file), text, '\0');
  return text;
}

Paths proc_entries(const fs::path& directory) {
  Paths entries;
  std::error_code gone;
  for (fs::directory_iterator entry(directory, gone); !gone && entry != fs::directory_iterator(); entry.increment(gone))
    entries.push_back(*entry);
  return entries;
}

std::string host_name() { return system_names().nodename; }

std::string host_architecture() { return system_names().machine; }

}  // namespace pgo
