#include "driver/report/github.hpp"

namespace pgo {
namespace {

std::string escaped(std::string_view text) {
  return replace_all(replace_all(printable(text), "%", "%25"), "\n", "%0A");
}

}  // namespace

std::string as_step_summary(std::string markdown, size_t used) {
  constexpr size_t limit = size_t{1} << 20U;
  constexpr std::string_view ending = "\n\nThe rest does not fit here, and is in report.html.\n";
  if (used + markdown.size() <= limit) return markdown;
  if (used + ending.size() > limit) return "";
  const size_t room = limit - used - ending.size();
  const size_t last_line = markdown.rfind('\n', room);
  markdown.resize(last_line == std::string::npos ? 0 : last_line);
  return markdown.append(ending);
}

void GitHubDisplay::end_group() {
  if (std::exchange(in_group_, false)) print_to(descriptor_, "::endgroup::\n");
}

void GitHubDisplay::stage_started(const std::string& name, size_t number, size_t total, std::string_view reason) {
  end_group();
  print_to(descriptor_, fmt::format("::group::[{}/{}] {}\n", number, total, name));
  in_group_ = true;
  Display::stage_started(name, number, total, reason);
}

void GitHubDisplay::stage_ended(const StageResult& result, size_t number, size_t total) {
  end_group();
  Display::stage_ended(result, number, total);
}

void GitHubDisplay::found(const Finding& finding) {
  end_group();
  // Line breaks are removed, since GitHub would read a new line that starts with "::" as a workflow command.
  Finding shown = finding;
  for (std::string* text : {&shown.message, &shown.cause, &shown.fix, &shown.command})
    *text = replace_all(*text, "\n", " ");
  Display::found(shown);
  std::string text = finding.message;
  if (!finding.cause.empty()) text += "\nCause: " + finding.cause;
  text += "\nFix: " + finding.fix;
  if (!finding.cure.is_null()) text += "\nCure: " + finding.cure.dump();
  print_to(descriptor_, fmt::format("::{} title={}{}::{}\n",
                                    finding.severity == Severity::note ? "notice" : to_string(finding.severity),
                                    finding.code, finding.stage.empty() ? "" : " in " + finding.stage, escaped(text)));
}

}  // namespace pgo
