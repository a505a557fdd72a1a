// What a run shows while it goes: on a terminal one live line under the finished ones, elsewhere plain lines and a
// heartbeat, so that CI does not take a long link for a hang.
#pragma once

#include <unistd.h>

#include "driver/engine/result.hpp"
#include "driver/report/style.hpp"
#include "driver/util/clock.hpp"

namespace pgo {

class Display : public RunObserver {
 public:
  Display() : Display(STDERR_FILENO, Style::is_terminal(STDERR_FILENO)) {}
  Display(int descriptor, bool live, double heartbeat_seconds = 30);
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;
  ~Display() override { print(""); }

  void activity(std::string_view what) override;
  void advance(size_t done, size_t total) override;
  void detail(std::string_view text) override { detail_ = printable(text); }
  void note(std::string_view text) override;
  void tick() override;
  void stage_started(const std::string& name, size_t number, size_t total, std::string_view reason) override;
  void stage_runs_since(const Stopwatch& start) override { in_stage_ = start; }
  void stage_ended(const StageResult& result, size_t number, size_t total) override;

  void found(const Finding& finding) override;

 private:
  // Above the live line.
  void print(std::string_view text);
  std::string status_line(size_t bar_width) const;

  int descriptor_;
  bool live_;
  double heartbeat_seconds_;
  Style style_;
  bool line_shown_ = false;
  std::string stage_;
  std::string activity_;
  std::string detail_;
  size_t done_ = 0;
  size_t total_ = 0;
  Stopwatch in_stage_;
  Stopwatch in_activity_;
  Stopwatch since_output_;

  double last_advance_ = 0;  // on the activity's clock
};

}  // namespace pgo
