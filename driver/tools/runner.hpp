// Runs the commands of one stage: keeps their logs and a journal, and turns their failures into findings.
#pragma once

#include "driver/findings/finding.hpp"
#include "driver/util/process.hpp"
#include "driver/util/progress.hpp"

namespace pgo {

struct ToolRun {
  Command command;
  fs::path log;
  Exit exit;

  // The program's name, for messages.
  std::string tool() const { return fs::path(command.argv.at(0)).filename(); }
  // Whether a line of the log holds one of the marks.
  bool logged(const Strings& marks) const;
  // `finding`, with the command, the lines that matter and the log.
  Finding blame(Finding finding) const;
  // As `blame`, unless a crash, a lack of memory or a full disk is the real cause.
  Finding diagnose(Finding finding) const;
  // Unless it succeeded, throws what `diagnose` makes of this error.
  void require(const Code& code, std::string message, std::string fix) const;
};

// The lines in which a program says that it could not write a file.
Strings refused_writes_in(const fs::path& log);

// Whether the file system of `path` is so full that a write there has probably failed.
std::optional<Finding> full_disk(const fs::path& path);

class Runner {
 public:
  using Watch = std::function<void(const fs::path& log)>;

  Runner(fs::path log_directory, Progress& progress, int jobs)
      : log_directory_(std::move(log_directory)), progress_(&progress), jobs_(jobs) {}
  // For a quick question outside any stage. It shows no progress.
  explicit Runner(fs::path log_directory) : Runner(std::move(log_directory), silence_, 1) {}

  Progress& progress() const { return *progress_; }
  // Runs `work`, and meanwhile reports to another Progress.
  void reporting_to(Progress& progress, const std::function<void()>& work);
  // Runs `work`, whose commands are the project's own. They are confined, and stopped if they run away.
  void confined(Confinement confinement, const std::function<void()>& work);
  int jobs() const { return jobs_; }
  // An empty log. A name that is used again starts again.
  fs::path new_log(std::string_view name) const;
  // Of the confined commands that have run.
  const Paths& confined_logs() const { return confined_logs_; }

  // Runs a command that makes part of the result, and so belongs in the journal.
  ToolRun run(std::string_view log_name, const Command& command, const Watch& watch = {});
  // Runs a command that only gathers information, and so stays out of the journal.
  ToolRun inspect(std::string_view log_name, const Command& command, const Watch& watch = {});
  // As `run` for each, `width` at a time. Once one has failed no more start, so there may be fewer results.
  std::vector<ToolRun> run_all(const std::vector<std::pair<std::string, Command>>& by_log_name, size_t width);
  // As `run`, but throws tool-failed unless it succeeds.
  ToolRun require(std::string_view log_name, const Command& command);

  void journal(std::string line) { journal_.push_back(std::move(line)); }
  const Strings& journal() const { return journal_; }
  void count_memory(const Exit& exit) { peak_bytes_ = std::max(peak_bytes_, exit.peak_bytes); }
  // The peak memory of the largest single process.
  uint64_t peak_bytes() const { return peak_bytes_; }

 private:
  // `may_run_away` stops a command that prints without end. It is off for `inspect`, whose output may be long.
  ToolRun wait_for(const Command& command, const fs::path& log, const Watch& watch, bool may_run_away);

  static inline Progress silence_;
  fs::path log_directory_;
  Progress* progress_;
  int jobs_;
  std::optional<Confinement> confinement_;
  Paths confined_logs_;
  Strings journal_;
  uint64_t peak_bytes_ = 0;
};

// Throws tool-failed unless the run succeeded.
void require_success(const ToolRun& run);

}  // namespace pgo
