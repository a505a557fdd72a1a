#include "driver/report/github.hpp"

#include <unistd.h>

#include "driver/util/command.hpp"

namespace pgo {
namespace {

std::string escaped(std::string_view text) {
  return replace_all(replace_all(printable(text), "%", "%25"), "\n", "%0A");
}

// Line breaks are removed from findings and notes, since GitHub would read a new line that starts with "::"
// as a workflow command.
class GitHubDisplay : public Display {
 public:
  GitHubDisplay() : Display(STDERR_FILENO, false) {}
  ~GitHubDisplay() override { end_group(); }

  void stage_started(const std::string& name, size_t number, size_t total, std::string_view reason) override {
    end_group();
    say(fmt::format("::group::[{}/{}] {}\n", number, total, name));
    in_group_ = true;
    Display::stage_started(name, number, total, reason);
  }

  void stage_ended(const StageResult& result, size_t number, size_t total) override {
    end_group();
    Display::stage_ended(result, number, total);
  }

  void found(const Finding& finding) override {
    end_group();
    Finding shown = finding;
    for (std::string* text : {&shown.message, &shown.cause, &shown.fix, &shown.command})
      *text = replace_all(*text, "\n", " ");
    Display::found(shown);
    std::string text = finding.message;
    if (!finding.cause.empty()) text += "\nCause: " + finding.cause;
    text += "\nFix: " + finding.fix;
    if (!finding.cure.is_null()) text += "\nCure: " + finding.cure.dump();
    say(fmt::format("::{} title={}{}::{}\n",
                    finding.severity == Severity::note ? "notice" : to_string(finding.severity), finding.code,
                    finding.stage.empty() ? "" : " in " + finding.stage, escaped(text)));
  }

  void note(std::string_view text) override { Display::note(replace_all(text, "\n", " ")); }

 private:
  void end_group() {
    if (std::exchange(in_group_, false)) say("::endgroup::\n");
  }

  bool in_group_ = false;
};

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

std::unique_ptr<Display> make_display() {
  if (environment_value("GITHUB_ACTIONS") == "true") return std::make_unique<GitHubDisplay>();
  return std::make_unique<Display>();
}

}  // namespace pgo
