// What a stage can reach while it is judged or run.
#pragma once

#include "driver/engine/record.hpp"
#include "driver/engine/work_dir.hpp"
#include "driver/workload/jobs.hpp"

namespace pgo {

struct Context {
  const Recipe& recipe;
  const WorkDir& work;
  // Of the stages before this one. In a plan, some may be missing.
  const Records& records;
  FileHashes& hashes;
  Runner& runner;
  fs::path directory;
  // Null in a plan, if it is missing or not built yet.
  const Toolchain* toolchain;
  fs::path project_source;
  const Environment& params;
  // Empty, unless parsed files are to outlive the work directory.
  fs::path front_end_cache = {};

  const Build& build_of(const std::string& stage) const;
  // What is not known yet stays a placeholder. ${source} is the given directory, or else the project's.
  Resolver resolver(const fs::path& source = {}) const;
  Site site(const Build* subject) const;
  // The files that a workload reads, as far as the recipe tells.
  std::set<fs::path> files_of(const Workload& workload) const;
  // What a workload does and reads, with no binary in it.
  std::string lasting_identity(const Workload& workload) const;
  // The text without the directories that differ from one checkout to the next.
  std::string portable(std::string text) const;
  void add_workload(Fingerprint& fingerprint, const Workload& workload, const Build* subject) const;
};

}  // namespace pgo
