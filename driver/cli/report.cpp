#include "driver/cli/commands.hpp"
#include "driver/report/formats.hpp"
#include "driver/report/style.hpp"

namespace pgo::cli {

std::string format_report(const RunResult& result, std::string_view format) {
  if (format == "html") return html_report(result);
  if (format == "markdown") return markdown_report(result);
  return format == "junit" ? junit_report(result) : manifest_report(result);
}

ExitStatus report(const Arguments& arguments) {
  if (arguments.json && arguments.output == "-")
    fail(codes::invalid_usage, "--json and the report cannot both go to stdout",
         "Give -o a file, or leave out --json.");
  const WorkDir work = find_work_dir(arguments);
  const RunResult result = last_result(work);
  std::string format = arguments.format;
  if (format == "text") {
    format = "html";
    for (const auto& [name, file] : work.reports()) {
      if (file.extension() == fs::path(arguments.output).extension()) format = name;
    }
  }
  // Without -o, HTML is of no use on a terminal.
  Arguments target = arguments;
  if (target.output.empty() && (arguments.format == "text" || arguments.json))
    target.output = work.reports().at(format);
  print_output(target, format_report(result, format));
  if (!target.output.empty() && target.output != "-") say(fmt::format("Wrote {}\n", short_path(target.output)));
  if (arguments.json) print_json({}, {}, Json::object({{"file", fs::absolute(target.output)}}));
  return ExitStatus::done;
}

}  // namespace pgo::cli
