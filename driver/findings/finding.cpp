#include "driver/findings/finding.hpp"

#include <algorithm>

namespace pgo {

std::string_view to_string(Severity severity) {
  if (severity == Severity::error) return "error";
  return severity == Severity::warning ? "warning" : "note";
}

Finding Finding::as_evidence_for(Finding conclusion) const {
  conclusion.stage = stage;
  conclusion.command = command;
  conclusion.excerpt = excerpt;
  conclusion.log = log;
  conclusion.workload = workload;
  conclusion.has_crashed = has_crashed;
  return conclusion;
}

Json Finding::to_json() const {
  Json json = Json::object({{"code", code},
                            {"severity", to_string(severity)},
                            {"stage", stage.empty() ? Json() : Json(stage)},
                            {"message", message},
                            {"fix", fix}});
  if (severity == Severity::error) json.set("exit", static_cast<int>(status));
  if (!command.empty()) json.set("command", command);
  if (!excerpt.empty()) json.set("excerpt", excerpt);
  if (!log.empty()) json.set("log", log);
  if (!workload.empty()) json.set("workload", workload);
  if (limit_reached != Limit::none) json.set("limit", limit_reached == Limit::time ? "time" : "memory");
  if (has_crashed) json.set("crashed", true);
  if (!side.empty()) json.set("side", side);
  if (!advice.empty()) json.set("advice", advice);
  if (!cause.empty()) json.set("cause", cause);
  if (!cure.is_null()) json.set("cure", cure);
  return json;
}

Finding Finding::from_json(const Json& json) {
  Finding finding{.code = json["code"].text(),
                  .status = static_cast<ExitStatus>(json["exit"].integer()),
                  .message = json["message"].text(),
                  .fix = json["fix"].text(),
                  .stage = json["stage"].text(),
                  .command = json["command"].text(),
                  .excerpt = json["excerpt"].text(),
                  .log = json["log"].text(),
                  .workload = json["workload"].text(),
                  .has_crashed = json["crashed"].boolean(),
                  .side = json["side"].text(),
                  .advice = json["advice"].text(),
                  .cause = json["cause"].text(),
                  .cure = json["cure"]};
  if (json.has_key("limit")) finding.limit_reached = json["limit"].text() == "time" ? Limit::time : Limit::memory;
  for (const Severity severity : {Severity::note, Severity::warning}) {
    if (json["severity"].text() == to_string(severity)) finding.severity = severity;
  }
  return finding;
}

Finding make_finding(Severity severity, const Code& code, std::string message, std::string fix) {
  return {std::string(code.name), severity, code.status, std::move(message), std::move(fix)};
}

Finding error(const Code& code, std::string message, std::string fix) {
  return make_finding(Severity::error, code, std::move(message), std::move(fix));
}

Finding warning(const Code& code, std::string message, std::string fix) {
  return make_finding(Severity::warning, code, std::move(message), std::move(fix));
}

Finding note(const Code& code, std::string message, std::string fix) {
  return make_finding(Severity::note, code, std::move(message), std::move(fix));
}

void append(Findings& list, const Findings& more) { list.insert(list.end(), more.begin(), more.end()); }

const Finding* first_error(const Findings& findings) {
  const auto first = std::ranges::find(findings, Severity::error, &Finding::severity);
  return first == findings.end() ? nullptr : &*first;
}

Findings in_stage(Findings findings, const std::string& stage) {
  for (auto& finding : findings) {
    if (finding.stage.empty()) finding.stage = stage;
  }
  return findings;
}

ExitStatus exit_status(const Findings& findings) {
  return has_error(findings) ? first_error(findings)->status : ExitStatus::done;
}

Json to_json(const Findings& findings) {
  Json list = Json::array();
  for (const auto& finding : findings) list.push(finding.to_json());
  return list;
}

Findings findings_from_json(const Json& list) {
  Findings findings;
  for (const auto& item : list.items()) findings.push_back(Finding::from_json(item));
  return findings;
}

void fail(const Code& code, std::string message, std::string fix) {
  throw Failure(error(code, std::move(message), std::move(fix)));
}

void throw_if_error(const Findings& findings) {
  if (has_error(findings)) throw Failure(findings);
}

bool succeeds(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Failure&) {
    return false;
  }
}

Findings findings_of(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const Failure& failure) {
    return failure.findings();
  } catch (const std::system_error& problem) {
    if (problem.code().value() == ENOSPC || problem.code().value() == EDQUOT) {
      return {error(codes::disk_full, problem.what(), "Free some space and run again: finished stages are kept.")};
    }
    if (problem.code().value() == ETIMEDOUT)
      return {error(codes::system_error, problem.what(),
                    "The machine is overloaded, or the program hangs. Run again when it is quieter.")};
    return {error(codes::system_error, problem.what(), "Check the path and its permissions, and run again.")};
  } catch (const std::exception& problem) {
    return {error(codes::system_error, fmt::format("unexpected failure: {}", problem.what()),
                  "This is probably a fault in pgo-driver: please report it.")};
  }
}

}  // namespace pgo
