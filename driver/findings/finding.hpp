// Everything that the driver has to say about a run is a finding: what happened, and what to do about it.
#pragma once

#include "driver/findings/codes.hpp"
#include "driver/util/json.hpp"

namespace pgo {

enum class Severity : uint8_t { note, warning, error };

std::string_view to_string(Severity severity);

struct Finding {
  std::string code;
  Severity severity = Severity::error;
  ExitStatus status = ExitStatus::failed;
  std::string message;
  std::string fix;
  std::string stage = {};
  // Where a command is at fault:
  std::string command = {};
  std::string excerpt = {};
  fs::path log = {};
  std::string workload = {};  // the one that failed
  // What decides how to go on, beside the code. Nothing may go by the wording.
  enum class Limit : uint8_t { none, time, memory };
  Limit limit_reached = Limit::none;
  bool has_crashed = false;  // the workload's command
  std::string side = {};     // of a comparison: the one that differs
  std::string advice = {};   // the part of the fix that holds whatever the cause
  // Set by the diagnosis: the cause that it found, and a recipe patch with which the stage passed.
  std::string cause = {};
  Json cure = {};

  bool is(const Code& other) const { return code == other.name; }
  // Returns `conclusion` with this finding's stage, command and log attached.
  Finding as_evidence_for(Finding conclusion) const;
  Json to_json() const;
  static Finding from_json(const Json& json);
};

using Findings = std::vector<Finding>;

Finding make_finding(Severity severity, const Code& code, std::string message, std::string fix);
Finding error(const Code& code, std::string message, std::string fix);
Finding warning(const Code& code, std::string message, std::string fix);
Finding note(const Code& code, std::string message, std::string fix);

void append(Findings& list, const Findings& more);
// Null if there is none.
const Finding* first_error(const Findings& findings);
inline bool has_error(const Findings& findings) { return first_error(findings) != nullptr; }
// Gives the stage's name to the findings that have none yet.
Findings in_stage(Findings findings, const std::string& stage);
// The exit status of the first error.
ExitStatus exit_status(const Findings& findings);
Json to_json(const Findings& findings);
Findings findings_from_json(const Json& list);

// Ends the work at hand with one or more findings.
class Failure : public std::exception {
 public:
  explicit Failure(Findings findings) : findings_(std::move(findings)) {}
  explicit Failure(Finding finding) : findings_{std::move(finding)} {}
  const Findings& findings() const { return findings_; }
  const char* what() const noexcept override { return findings_.front().message.c_str(); }

 private:
  Findings findings_;
};

[[noreturn]] void fail(const Code& code, std::string message, std::string fix);
void throw_if_error(const Findings& findings);
// Runs `work`, and returns what it threw as findings. An interruption passes through.
Findings findings_of(const std::function<void()>& work);
// For a caller that can do without the result: false if `work` threw a Failure. Anything else, such as a full disk or
// a fault in the driver, passes through.
bool succeeds(const std::function<void()>& work);

}  // namespace pgo
