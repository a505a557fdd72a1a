// On GitHub Actions, each stage's lines fold into a group, and findings become annotations.
#pragma once

#include "driver/report/display.hpp"

namespace pgo {

class GitHubDisplay : public Display {
 public:
  explicit GitHubDisplay(int descriptor) : Display(descriptor, false), descriptor_(descriptor) {}
  ~GitHubDisplay() override { end_group(); }

  void stage_started(const std::string& name, size_t number, size_t total, std::string_view reason) override;
  void stage_ended(const StageResult& result, size_t number, size_t total) override;
  void found(const Finding& finding) override;

 private:
  void end_group();

  int descriptor_;
  bool in_group_ = false;
};

}  // namespace pgo
