// The commands, each in a file of its own, and what they share.
#pragma once

#include "driver/engine/result.hpp"
#include "driver/engine/session.hpp"
#include "driver/report/style.hpp"

namespace pgo::cli {

struct Arguments {
  std::string recipe;
  Strings settings;  // NAME=VALUE
  std::string work_dir;
  std::string llvm;
  int jobs = 0;
  uint64_t memory = 0;  // in bytes
  std::string until;
  Strings redo;
  std::string profile_store;
  std::string front_end_cache;
  bool slurm = false;
  bool fix = false;
  std::string against;
  std::string prefix;
  std::string destdir;
  std::string preset;
  std::optional<double> budget;
  size_t last_runs = 5;
  // Given to the jobs of a run on a cluster.
  std::string job;
  std::string rehearsal_job;
  bool json = false;
  std::string format = "text";
  std::string output;
  Strings files;
  Strings binaries;
  std::string code;
  double overhead = 1;
  bool quiet = false;
  bool with_profiles = false;
  Strings included;
  std::string stage;
  bool check = false;
  bool verify = false;

  // Options of `init`. `export` uses the directory too.
  std::string directory = ".";
  Strings targets;
  std::string train;
  std::string test;
  std::optional<std::string> serve;
  std::string client;
  int port = 0;
  std::string extends;
  Strings trainer;
  std::string ci;
  std::string system;
  std::string configure_args;
  Strings goals;
  bool yes = false;

  bool is_job() const { return !job.empty() || !rehearsal_job.empty(); }
};

// A Failure that escapes is printed by main, as JSON too if that was asked for.
ExitStatus run(const Arguments& arguments);
ExitStatus plan(const Arguments& arguments);
ExitStatus bisect(const Arguments& arguments);
ExitStatus doctor(const Arguments& arguments);
ExitStatus check(const Arguments& arguments);
ExitStatus record(const Arguments& arguments);
ExitStatus convert(const Arguments& arguments);
ExitStatus explain(const Arguments& arguments);
ExitStatus status(const Arguments& arguments);
ExitStatus compare(const Arguments& arguments);
ExitStatus init(const Arguments& arguments);
ExitStatus report(const Arguments& arguments);
ExitStatus bundle(const Arguments& arguments);
ExitStatus export_profiles(const Arguments& arguments);
ExitStatus pack(const Arguments& arguments);
ExitStatus clean(const Arguments& arguments);

// `run`, with `patch` on top of the recipe.
ExitStatus run_patched(Arguments arguments, const Json& patch);

// Throws invalid-usage.
Settings parse_settings(const Strings& texts);
// Throws missing-input if no run has left one.
RunResult last_result(const WorkDir& work);
// In one of the formats of `WorkDir::reports`.
std::string format_report(const RunResult& result, std::string_view format);

// All of `WorkDir::reports`.
void write_reports(const RunResult& result, const WorkDir& work);

// From -j, --memory and the machine.
int jobs_of(const Arguments& arguments);
// --llvm, with a directory made absolute.
std::string toolchain_spec(const Arguments& arguments);
// From --work-dir, from the recipe's name, or the only one there is. Throws invalid-usage.
WorkDir find_work_dir(const Arguments& arguments);

void print_findings(const Findings& findings);
// For what `print_output` prints.
Style output_style(const Arguments& arguments);
// To stdout, or to the file that -o names.
void print_output(const Arguments& arguments, std::string_view text);
// With "version", "ok" and "findings" in front of the members of `more`.
void print_json(const Arguments& arguments, const Findings& findings, const Json& more);

}  // namespace pgo::cli
