#include "driver/workload/binary_watch.hpp"

#include <algorithm>

namespace pgo {

BinaryWatch::BinaryWatch(const OtherStages& others, const Tree& subject, const std::vector<Job>& jobs)
    : subject_(subject),
      others_run_meanwhile_(others.run_meanwhile),
      copies_(find_copies(others.trees(), subject, jobs)),
      watch_(watched_files()) {}

std::vector<BinaryWatch::Copy> BinaryWatch::find_copies(const Trees& others, const Tree& subject,
                                                        const std::vector<Job>& jobs) {
  // A copy that a command names is run on purpose, for example as a client.
  std::set<std::string> arguments;
  for (const auto& job : jobs) {
    arguments.insert(job.command.argv.begin(), job.command.argv.end());
    if (job.client) arguments.insert(job.client->argv.begin(), job.client->argv.end());
  }
  std::vector<Copy> copies;
  for (const auto& [stage, build] : others) {
    const std::string place = build.directory.string() + "/";
    if (std::ranges::any_of(arguments, [&](const std::string& argument) { return contains(argument, place); }))
      continue;
    for (const auto& binary : build.binaries) {
      const Binary* own = subject.find(binary.target);
      std::error_code missing;
      if (own != nullptr && !fs::equivalent(own->file, binary.file, missing) && !missing)
        copies.push_back({binary, stage});
    }
  }
  return copies;
}

Paths BinaryWatch::watched_files() const {
  Paths files;
  for (const auto& binary : subject_.binaries) files.push_back(binary.file);
  for (const auto& copy : copies_) files.push_back(copy.binary.file);
  return files;
}

Findings BinaryWatch::other_copies() {
  Findings findings;
  for (const auto& [binary, stage] : copies_) {
    if (!watch_.works() || !watch_.was_opened(binary.file)) continue;
    const Binary& own = subject_.select(binary.target);
    const bool both = may_have_run(own);
    // The watch sees every process of the machine: a backup that reads the copy, or another stage that runs it.
    const bool was_only_read = binary.executable && subject_.emulator.empty() && watch_.was_never_started(binary.file);
    if (both && (was_only_read || others_run_meanwhile_)) continue;
    findings.push_back(make_finding(
        both ? Severity::warning : Severity::error, codes::wrong_binary,
        fmt::format("the workload loaded {} from the stage \"{}\", {} {}", binary.file.string(), stage,
                    both ? "as well as" : "and not", own.file.string()),
        "A path to the build directory is fixed in the program, a script or LD_LIBRARY_PATH. Pass ${binary:TARGET} or "
        "${build} instead, or find libraries through $ORIGIN."));
  }
  return findings;
}

Findings BinaryWatch::verdict(const Workload& workload) {
  Findings findings = other_copies();
  if (has_error(findings)) return findings;
  if (std::ranges::any_of(subject_.binaries, [&](const Binary& binary) { return may_have_run(binary); })) {
    const auto may_have_started = [&](const Binary& binary) {
      return may_have_run(binary) && (!binary.executable || !watch_.was_never_started(binary.file));
    };
    if (!subject_.emulator.empty() || std::ranges::any_of(subject_.binaries, may_have_started)) return findings;
    findings.push_back(
        warning(codes::wrong_binary,
                fmt::format("the workload \"{}\" read a binary of {}, but started none", workload.name,
                            subject_.directory.string()),
                fmt::format("That is fine if it runs a copy, or runs it under a tool such as valgrind. Otherwise: {}",
                            how_to_name_the_binary)));
    return findings;
  }
  // With ctest this is only a warning, since test programs may hold the same code, linked statically.
  findings.push_back(make_finding(
      workload.has_ctest() ? Severity::warning : Severity::error, codes::wrong_binary,
      fmt::format("the workload \"{}\" never ran a binary of {}", workload.name, subject_.directory.string()),
      how_to_name_the_binary));
  return findings;
}

}  // namespace pgo
