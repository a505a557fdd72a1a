#include "driver/report/display.hpp"

#include <sys/ioctl.h>

namespace pgo {
namespace {

size_t terminal_width(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Display::Display(int descriptor, bool live, double heartbeat_seconds)
    : descriptor_(descriptor), live_(live), heartbeat_seconds_(heartbeat_seconds), style_(Style::of(descriptor)) {}

void Display::print(std::string_view text) {
  print_to(descriptor_, fmt::format("{}{}", std::exchange(line_shown_, false) ? "\r\x1b[K" : "", text));
  since_output_ = {};
}

void Display::activity(std::string_view what) {
  const bool is_new = std::exchange(activity_, printable(what)) != printable(what);
  detail_.clear();
  done_ = total_ = 0;
  in_activity_ = {};
  if (!live_ && is_new) print(fmt::format("{}{}\n", stage_.empty() ? "" : stage_ + ": ", activity_));
}

void Display::advance(size_t done, size_t total) {
  if (done != done_) last_advance_ = in_activity_.seconds();
  done_ = std::min(done, total);
  total_ = total;
}

void Display::note(std::string_view text) { print(style_.dim(printable(text)) + "\n"); }

std::string Display::status_line(size_t bar_width) const {
  std::string line = (stage_.empty() ? "" : stage_ + ": ") + activity_;
  if (total_ > 0 && bar_width > 0) {
    const size_t filled = bar_width * done_ / total_;
    line += fmt::format(" [{}{}]", std::string(filled, '#'), std::string(bar_width - filled, '-'));
  }
  if (total_ > 0) line += fmt::format(" {}/{}", done_, total_);
  line += ", " + format_seconds((stage_.empty() ? in_activity_ : in_stage_).seconds());
  // A few steps say little about the rest, and a step that overruns says that the guess was wrong.
  if (done_ >= 3 && done_ < total_) {
    const double left =
        (last_advance_ * static_cast<double>(total_) / static_cast<double>(done_)) - in_activity_.seconds();
    if (left >= 1) line += fmt::format(", about {} left", format_seconds(left));
  }
  return detail_.empty() ? line : line + ": " + detail_;
}

void Display::tick() {
  if (activity_.empty() || since_output_.seconds() < (live_ ? 0.1 : heartbeat_seconds_)) return;
  if (!live_) {
    print(status_line(0) + "\n");
    return;
  }
  const size_t width = terminal_width(descriptor_);
  print(shorten(status_line(width >= 100 ? 24 : 12), width - 1));
  line_shown_ = true;
}

void Display::stage_started(const std::string& name, size_t number, size_t total, std::string_view reason) {
  stage_ = fmt::format("[{}/{}] {}", number, total, name);
  activity_ = "starting";
  detail_.clear();
  done_ = total_ = 0;
  in_stage_ = {};
  if (!reason.empty() && reason != "first run")
    print(style_.dim(fmt::format("{}: {}", stage_, printable(reason))) + "\n");
}

void Display::stage_ended(const StageResult& result, size_t number, size_t total) {
  std::string verdict = style_.green("done") + " in " + format_seconds(result.seconds);
  if (result.status == Status::cached) verdict = style_.dim("up to date");
  if (result.outputs.statistics["reused"].boolean()) verdict = style_.green("reused the stored profile");
  if (result.status == Status::skipped) verdict = style_.dim(result.reason);
  if (result.status == Status::failed) verdict = style_.red("failed") + " after " + format_seconds(result.seconds);
  print(fmt::format("[{}/{}] {}: {}\n", number, total, style_.bold(result.name), verdict));
  // Another stage may be the one that is shown.
  if (stage_ != fmt::format("[{}/{}] {}", number, total, result.name)) return;
  stage_.clear();
  activity_.clear();
}

void Display::found(const Finding& finding) { print(format_finding(finding, style_)); }

}  // namespace pgo
