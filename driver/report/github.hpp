// On GitHub Actions, each stage's lines fold into a group, and findings become annotations.
#pragma once

#include "driver/report/display.hpp"

namespace pgo {

// GitHub drops a step's whole summary if it is over 1 MiB. `used` is what the step has written already.
std::string as_step_summary(std::string markdown, size_t used);

class GitHubDisplay : public Display {
 public:
  explicit GitHubDisplay(int descriptor) : Display(descriptor, false), descriptor_(descriptor) {}
  ~GitHubDisplay() override { end_group(); }

  void stage_started(const std::string& name, size_t number, size_t total, std::string_view reason) override;
  void stage_ended(const StageResult& result, size_t number, size_t total) override;
  void found(const Finding& finding) override;
  // Line breaks are removed, since GitHub would read a new line that starts with "::" as a workflow command.
  void note(std::string_view text) override { Display::note(replace_all(text, "\n", " ")); }

 private:
  void end_group();

  int descriptor_;
  bool in_group_ = false;
};

}  // namespace pgo
