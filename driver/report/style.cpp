#include "driver/report/style.hpp"

#include <unistd.h>

#include <algorithm>

#include "driver/util/command.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

// A command for people to read. The JSON and the reports keep the driver's own variables too.
std::string without_own_variables(const std::string& command) {
  static const Pattern variable(
      R"( (?:'((?:PGO|GCOV)_\w+|PATH)=[^']*'|((?:PGO|GCOV|__LLVM)_\w+|LLVM_PROFILE_FILE|PATH|GIT_TRACE|GIT_CONFIG_\w+|CCACHE_DISABLE|CMAKE_BUILD_PARALLEL_LEVEL)=\S*))");
  std::string shown;
  std::string_view rest = command;
  for (auto match = variable.find(rest); !match.empty(); match = variable.find(rest)) {
    const std::string name = fmt::format("{}{}", match[1], match[2]);
    // Shell text may use it.
    const bool is_used = contains(command, "$" + name) || contains(command, "${" + name);
    shown.append(rest.begin(), is_used ? match[0].end() : match[0].begin());
    rest = {match[0].end(), rest.end()};
  }
  shown += rest;
  const auto bare = Pattern(R"((?:^|&& )(env )[^-\s][^=\s]*(?:\s|\)|$))").find(shown);
  return bare.empty() ? shown : shown.erase(static_cast<size_t>(bare[1].data() - shown.data()), bare[1].size());
}

}  // namespace

bool Style::is_terminal(int descriptor) { return isatty(descriptor) != 0 && environment_value("TERM") != "dumb"; }

Style Style::of(int descriptor) {
  Style style;
  style.colour_ = is_terminal(descriptor) && environment_value("NO_COLOR").value_or("").empty();
  return style;
}

std::string Style::paint(std::string_view code, std::string_view text) const {
  return colour_ && !text.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

void print_to(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written <= 0) return;
    text.remove_prefix(static_cast<size_t>(written));
  }
}

void say(std::string_view text) { print_to(STDERR_FILENO, text); }

void print_result(std::string_view text) { write_all(STDOUT_FILENO, text, "to the standard output"); }

size_t visible_width(std::string_view text) {
  return static_cast<size_t>(
      std::ranges::count_if(printable(text), [](unsigned char c) { return (c & 0xC0U) != 0x80; }));
}

std::string format_table(const std::vector<Strings>& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], visible_width(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      line += row[i];
      if (i + 1 < row.size()) line.append(widths[i] - visible_width(row[i]) + 2, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string format_finding(const Finding& finding, const Style& style) {
  const std::string label = fmt::format("{}[{}]", to_string(finding.severity), finding.code);
  std::string heading = style.bold(label);
  if (finding.severity == Severity::error) heading = style.red(label);
  if (finding.severity == Severity::warning) heading = style.yellow(label);
  std::string text = fmt::format("{}{}: {}\n", heading, finding.stage.empty() ? "" : " in " + finding.stage,
                                 printable(finding.message));
  if (!finding.cause.empty()) text += fmt::format("  {} {}\n", style.bold("cause:"), printable(finding.cause));
  for (const auto line : split_lines(finding.excerpt)) text += fmt::format("  {} {}\n", style.dim("|"), line);
  if (!finding.command.empty())
    text += fmt::format("  {} {}\n", style.dim("command:"), printable(without_own_variables(finding.command)));
  if (!finding.log.empty()) text += fmt::format("  {} {}\n", style.dim("log:"), short_path(finding.log));
  if (!finding.fix.empty()) text += fmt::format("  {} {}\n", style.bold("fix:"), printable(finding.fix));
  if (!finding.cure.is_null()) text += fmt::format("  {} {}\n", style.bold("cure:"), printable(finding.cure.dump()));
  return text;
}

}  // namespace pgo
