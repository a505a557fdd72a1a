// The outcome of a run or a plan. Every report is made from one of these.
#pragma once

#include "driver/engine/record.hpp"
#include "driver/engine/stage.hpp"
#include "driver/util/clock.hpp"

namespace pgo {

inline constexpr int result_version = 1;

enum class Status : uint8_t { ran, cached, failed, skipped };

std::string_view to_string(Status status);

struct StageResult {
  std::string name;
  std::string kind;
  Status status = Status::skipped;
  double seconds = 0;
  std::string reason = {};  // why it ran
  double started = 0;       // seconds into the run
  Json flags = Json::array();
  Strings commands = {};  // not kept in result.json

  // The rest is from the stage's record, which may be of an earlier run.
  Outputs outputs = {};
  double work_seconds = 0;
  uint64_t peak_bytes = 0;
  std::map<std::string, uint64_t> sizes = {};      // of its optimized binaries, by target
  std::map<std::string, std::string> hashes = {};  // of its binaries, profiles and archive, by path

  void take(const Record& record);
};

struct UsedToolchain {
  std::string version;
  fs::path directory;
  CompilerKind compiler = CompilerKind::clang;

  bool operator==(const UsedToolchain&) const = default;
};

struct RunResult {
  std::string recipe;
  fs::path work_dir = {};
  std::vector<StageResult> stages = {};
  Findings findings = {};
  std::string running = {};  // the stage under way, until the run ends
  double seconds = 0;
  std::vector<UsedToolchain> toolchains = {};
  std::vector<git::Revision> sources = {};

  void add_toolchain(const Toolchain& toolchain);

  bool ok() const { return !has_error(findings) && running.empty(); }
  Json to_json() const;
  static RunResult from_json(const Json& json);
};

struct PlannedStage {
  enum class Action : uint8_t { run, maybe, cached, skip };
  std::string name;
  std::string kind;
  Action action = Action::run;
  std::string reason = {};
  Strings after = {};
  std::string toolchain = {};
  Description description = {};
};

std::string_view to_string(PlannedStage::Action action);

struct Plan {
  std::string recipe;
  std::string description = {};
  fs::path work_dir = {};
  std::vector<PlannedStage> stages = {};
  Strings fetches = {};
  Resources estimate = {};
  Findings findings = {};
};

// Where a run says what it is doing. This base class shows nothing.
class RunObserver : public Progress {
 public:
  virtual void stage_started(const std::string& /*name*/, size_t /*number*/, size_t /*total*/,
                             std::string_view /*reason*/) {}
  // The stage that is now shown has been running beside another.
  virtual void stage_runs_since(const Stopwatch& /*start*/) {}
  virtual void stage_ended(const StageResult& /*result*/, size_t /*number*/, size_t /*total*/) {}
  virtual void found(const Finding& /*finding*/) {}
};

}  // namespace pgo
