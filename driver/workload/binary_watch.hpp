// Proof that a workload ran the binaries under test, and not another stage's copy of them.
#pragma once

#include "driver/util/open_watch.hpp"
#include "driver/workload/jobs.hpp"

namespace pgo {

class BinaryWatch {
 public:
  // Watches from now on.
  BinaryWatch(const OtherStages& others, const Tree& subject, const std::vector<Job>& jobs);

  // False only if the binary certainly did not run.
  bool may_have_run(const Binary& binary) { return !watch_.works() || watch_.was_opened(binary.file); }
  // wrong-binary, for each copy that was loaded in place of one of the subject's.
  Findings other_copies();
  // As `other_copies`, plus a finding if no binary under test ran. It serves stages that make no profile.
  Findings verdict(const Workload& workload);

 private:
  struct Copy {
    Binary binary;
    std::string stage;
  };

  static std::vector<Copy> find_copies(const Trees& others, const Tree& subject, const std::vector<Job>& jobs);
  Paths watched_files() const;

  const Tree& subject_;
  bool others_run_meanwhile_;
  std::vector<Copy> copies_;
  OpenWatch watch_;
};

inline constexpr const char* how_to_name_the_binary = "Start it as ${binary}, or as \"$PGO_BINARY\" in shell text.";

}  // namespace pgo
