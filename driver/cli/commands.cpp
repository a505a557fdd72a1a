#include "driver/cli/commands.hpp"

#include <unistd.h>

#include "driver/bundle/reader.hpp"
#include "driver/report/style.hpp"
#include "driver/util/machine.hpp"

namespace pgo::cli {
Settings parse_settings(const Strings& texts) {
  Settings settings;
  for (const auto& text : texts) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos)
      fail(codes::invalid_usage, fmt::format("{}: the value is missing", text), "Write NAME=VALUE.");
    settings.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  }
  return settings;
}

RunResult last_result(const WorkDir& work) {
  const Json json = load_json(work.result());
  if (json.is_null())
    fail(codes::missing_input, fmt::format("no run has left a result in {}", short_path(work.root())),
         "Run the recipe first, or give --work-dir.");
  return RunResult::from_json(json);
}

int jobs_of(const Arguments& arguments) {
  // An explicit -j is not limited by memory, since with distcc the jobs run on other machines.
  if (arguments.jobs > 0 && arguments.memory == 0) return arguments.jobs;
  return jobs_within_memory(arguments.jobs > 0 ? arguments.jobs : usable_cores());
}

std::string toolchain_spec(const Arguments& arguments) {
  return arguments.llvm.empty() || parse_integer<int>(arguments.llvm) ||
                 (!ToolchainRequest::parse(arguments.llvm).gcc.empty() && !contains(arguments.llvm, "/"))
             ? arguments.llvm
             : resolve(fs::current_path(), arguments.llvm).string();
}

WorkDir find_work_dir(const Arguments& arguments) {
  if (!arguments.work_dir.empty()) return WorkDir(arguments.work_dir);
  if (Bundle::is_one(arguments.recipe)) return WorkDir(WorkDir::default_parent() / Bundle::work_name(arguments.recipe));
  if (!arguments.recipe.empty()) {
    const Recipe recipe(load_document(arguments.recipe), parse_settings(arguments.settings));
    return WorkDir(WorkDir::default_parent() / recipe.name());
  }
  Strings found;
  for (const auto& entry : list_directory(WorkDir::default_parent())) {
    if (is_work_directory(entry)) found.push_back(entry);
  }
  if (found.size() == 1) return WorkDir(found[0]);
  fail(codes::invalid_usage,
       found.empty() ? "nothing has run here: pgo-work holds no work directory"
                     : "there are several work directories: " + join_some(found),
       "Name the recipe, or give --work-dir.");
}

// The old reports are removed first, so that a failure halfway leaves none from another run.
void write_reports(const RunResult& result, const WorkDir& work) {
  work.remove_reports();
  for (const auto& [format, file] : work.reports()) write_file(file, format_report(result, format));
}

void print_findings(const Findings& findings) {
  for (const auto& finding : findings) say(format_finding(finding, Style::of(STDERR_FILENO)));
}

Style output_style(const Arguments& arguments) { return arguments.output.empty() ? Style::of(STDOUT_FILENO) : Style(); }

void print_output(const Arguments& arguments, std::string_view text) {
  if (arguments.output.empty() || arguments.output == "-")
    print_result(text);
  else if (fs::exists(arguments.output) && !is_file(arguments.output))
    append_file(arguments.output, text);  // a device or a pipe
  else
    write_file(arguments.output, text);
}

void print_json(const Arguments& arguments, const Findings& findings, const Json& more) {
  Json json =
      Json::object({{"version", result_version}, {"ok", !has_error(findings)}, {"findings", to_json(findings)}});
  json.set_all(more);
  print_output(arguments, json.dump(2) + "\n");
}

}  // namespace pgo::cli
