// llvm-bolt. It prints errors on success and leaves files behind on failure, so each output is opened afterwards.
#pragma once

#include <set>

#include "driver/formats/elf.hpp"
#include "driver/tools/runner.hpp"
#include "driver/tools/toolchain.hpp"

namespace pgo::bolt {

// Safe for any program. Identical code folding is left out: it breaks those that compare function pointers.
const Strings& default_flags();

enum class Task : uint8_t { instrument, optimize };

struct Estimate {
  uint64_t memory = 0;
  uint64_t disk = 0;
};

Estimate estimate(Task task, const fs::path& binary);

// Flags that make the program write its counts to `fdata`.
// Normally each process adds its pid to the name and writes at exit. In continuous mode a process and its forks
// share their counters, and a watcher process writes them every second, and once more when all have ended.
Strings instrumentation_flags(const fs::path& fdata, bool continuous);

// The flags that choose the runtime: `named`, or else the toolchain's. Throws missing-tool if it is not for `binary`.
Strings runtime_flags(const Toolchain& toolchain, const fs::path& named, const fs::path& binary);

struct Outcome {
  double stale_share = 0;  // of the counts that BOLT found a function for
  uint64_t profiled_functions = 0;
  // The functions whose indirect jumps BOLT could not follow, as `bare_symbol` spells them.
  std::set<std::string, std::less<>> opaque_functions;
  // The flags that made BOLT skip some functions.
  Strings selection_flags;
  Findings findings;
};

// The share of a profile that does not fit the functions that it names. Writes nothing.
double stale_share(const Toolchain& toolchain, Runner& runner, const fs::path& binary, const fs::path& fdata);

struct Rewrite {
  fs::path input;
  fs::path output;
  Strings flags;
  // If given, BOLT runs there and gets relative paths, since it writes its command line into the output.
  fs::path directory = {};
  Strings excluded = {};  // functions, as a recipe names them
};

// Rewrites the files, several at once where cores and memory allow. It warns beforehand if the machine looks too small,
// and skips functions that this release of BOLT cannot move.
std::vector<Outcome> rewrite(const Toolchain& toolchain, Runner& runner, Task task, const std::vector<Rewrite>& files);

}  // namespace pgo::bolt
