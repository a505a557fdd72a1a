// The user's files that workloads write to, such as a database.
//
// What a run does to them is no reason to run again. So the state in which it leaves them is kept, and any other state
// that the next run finds is the user's edit.
#pragma once

#include "driver/engine/record.hpp"

namespace pgo {

class RewrittenFiles {
 public:
  // Before any workload runs.
  RewrittenFiles(fs::path list, FileHashes& hashes);

  // It differs from one edit to the next. Empty before the first.
  std::string last_edit_of(const std::string& file) const { return states_[file]["edit"].text(); }
  // Whether it has changed under a workload of an earlier run.
  bool contains(const std::string& file) const { return states_.has_key(file); }
  // After the last workload has run.
  void save(const Records& records, FileHashes& hashes) const;

 private:
  fs::path list_;
  Json states_;
};

}  // namespace pgo
