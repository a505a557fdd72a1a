// Linux perf. It records cpu-clock in place of an event that the machine lacks and exits 0, so nothing is believed
// until a recording has been opened.
#pragma once

#include <memory>

#include "driver/formats/recording.hpp"
#include "driver/tools/runner.hpp"

namespace pgo::perf {

struct Event {
  std::string name;  // for people
  Strings options;
  int frequency = 0;      // at most; 0 if the options fix the period
  bool is_trace = false;  // only perf can decode it, and its samples come without times
};

// What a real recording showed: an event that works, or why there is none.
struct Probe {
  std::optional<Event> event;
  std::string problem = {};
};

// Each probes once in a process. `single_branches` also takes Arm SPE, whose records are enough for BOLT only.
const Probe& probe_branches(bool single_branches);
const Probe& probe_samples();

// Records all that this process starts from now on.
class Recording {
 public:
  // `overhead` is the share by which the workload may be slowed. Branch records take gigabytes in a long training, so
  // perf starts a new file below `place` after each `part_size`.
  Recording(Runner& runner, const Event& event, double overhead, const fs::path& place,
            const std::string& part_size = "256M");
  // Reads the files that are complete, and removes them.
  void drain(const SampleVisitor& visit);
  // Throws tool-failed. Returns lost-counts if perf could not keep up.
  Findings finish(const SampleVisitor& visit);

 private:
  Runner& runner_;
  fs::path directory_;
  AddressSpaces spaces_;
  ToolRun run_;
  std::unique_ptr<Process> process_;
  Descriptor keep_running_;
};

// Streams any recording that has samples of its own. perf is needed only for compressed and piped files and traces.
void read(const fs::path& file, const SampleVisitor& visit, Runner& runner);

void convert_to_perftext(const fs::path& perf_data, const fs::path& output, Runner& runner);

}  // namespace pgo::perf
