#include "driver/findings/explain.hpp"

#include "driver/cli/commands.hpp"
#include "driver/report/style.hpp"

namespace pgo::cli {

ExitStatus explain(const Arguments& arguments) {
  Strings known;
  std::vector<Strings> rows;
  for (const auto& [code, summary, page] : explanations()) {
    if (code == arguments.code) {
      print_output(arguments, fmt::format("{}\n\n{}\n", code, replace_all(trim(page), "**", "")));
      return ExitStatus::done;
    }
    known.push_back(code);
    rows.push_back({code, summary});
  }
  if (!arguments.code.empty()) {
    fail(codes::invalid_usage, fmt::format("there is no finding named \"{}\"", arguments.code),
         suggest(arguments.code, known));
  }
  print_output(arguments, format_table(rows, ""));
  return ExitStatus::done;
}

}  // namespace pgo::cli
