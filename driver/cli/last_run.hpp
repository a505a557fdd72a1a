// The session of a work directory's last run, with its recipe and its options as they were.
#pragma once

#include "driver/cli/commands.hpp"

namespace pgo::cli {

class LastRun {
 public:
  // It changes to the directory in which that run was started.
  LastRun(const Arguments& arguments, const WorkDir& work, const RunResult& result);

  Session& session() { return *session_; }
  // Throws source-changed, since what is built from now on would be of other sources.
  void load_records();

 private:
  const RunResult& result_;
  std::unique_ptr<Recipe> recipe_;
  std::unique_ptr<Session> session_;
};

}  // namespace pgo::cli
