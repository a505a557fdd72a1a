// Takes the jumps of -fcf-protection through BOLT. caches/export/notrack.sh says how, and why.
#pragma once

#include "driver/tools/runner.hpp"

namespace pgo::bolt {

// What BOLT reads in place of a binary: a copy with stand-ins for the prefix notrack, or else the binary itself.
class Input {
 public:
  // The copy lies among the logs while this object lasts. Inputs that last together need numbers of their own.
  Input(const fs::path& binary, Runner& runner, size_t number = 0);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  const fs::path& file() const { return file_; }
  // Puts the prefixes back into what BOLT wrote.
  void restore_prefixes(const fs::path& output) const;

 private:
  // Returns what it printed.
  std::string run_script(const Strings& arguments) const;

  fs::path file_;
  fs::path copy_;
  Runner& runner_;
};

}  // namespace pgo::bolt
