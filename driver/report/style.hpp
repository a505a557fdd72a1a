// Colour, tables and the wording of findings, for the terminal.
#pragma once

#include "driver/findings/finding.hpp"

namespace pgo {

class Style {
 public:
  // Colour only on a terminal that can show it, and not under NO_COLOR.
  static Style of(int descriptor);
  static bool is_terminal(int descriptor);

  std::string bold(std::string_view text) const { return paint("1", text); }
  std::string dim(std::string_view text) const { return paint("2", text); }
  std::string red(std::string_view text) const { return paint("1;31", text); }
  std::string green(std::string_view text) const { return paint("32", text); }
  std::string yellow(std::string_view text) const { return paint("33", text); }

 private:
  std::string paint(std::string_view code, std::string_view text) const;
  bool colour_ = false;
};

// Never throws: a closed stream must not end a build.
void print_to(int descriptor, std::string_view text);
// The same on stderr, where all goes that is not a command's result.
void say(std::string_view text);
// For a command's result. Throws std::system_error if it cannot be written, as to a full disk.
void print_result(std::string_view text);

// In characters, without colour codes.
size_t visible_width(std::string_view text);
// Aligned columns, each line indented and ended.
std::string format_table(const std::vector<Strings>& rows, std::string_view indent = "  ");
std::string format_finding(const Finding& finding, const Style& style);

}  // namespace pgo
