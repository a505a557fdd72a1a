#include "driver/tools/ninja.hpp"

#include <set>

namespace pgo::ninja {
namespace {

Command command(const fs::path& directory, const Strings& options, const Strings& targets,
                const Environment& env = {}) {
  return {concatenated({{"ninja", "-C", directory}, options, targets}), env};
}

// Reads the last "[12/40]" of the log.
void report_progress(const fs::path& log, Progress& progress) {
  const std::string tail = read_tail(log, 4096);
  const auto lines = split_lines(tail);
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    if (!line->starts_with('[')) continue;
    const auto numbers = split(line->substr(1, line->find(']') - 1), '/');
    const auto done = parse_integer<size_t>(numbers.front());
    const auto total = parse_integer<size_t>(numbers.back());
    if (numbers.size() != 2 || !done || !total) continue;
    progress.advance(*done, *total);
    return;
  }
}

std::string ask(Runner& runner, const fs::path& directory, const std::string& tool, const Strings& targets) {
  Command query = command(directory, {"-t", tool}, targets);
  query.output = runner.new_log("ninja-" + tool + "-answer");
  require_success(runner.inspect("ninja-" + tool, query));
  std::string answer = read_file(query.output);
  fs::remove(query.output);
  return answer;
}

}  // namespace

void build(Runner& runner, const fs::path& directory, const Strings& targets, const Environment& env) {
  Command build = command(directory, {"-j", std::to_string(runner.jobs())}, targets, env);
  build.env["NINJA_STATUS"] = std::nullopt;
  // This also limits nested builds.
  build.env["CMAKE_BUILD_PARALLEL_LEVEL"] = std::to_string(runner.jobs());
  const ToolRun run = runner.run("build", build, [&](const fs::path& log) { report_progress(log, runner.progress()); });
  if (!run.exit.ok() && run.logged({"CLANG_SCAN_DEPS-NOTFOUND"})) {
    throw Failure(run.blame(error(
        codes::missing_tool, "CMake looks for C++20 modules with clang-scan-deps, which this LLVM lacks",
        R"(Install it (Debian, Ubuntu: apt install clang-tools-N, for release N), or set "CMAKE_CXX_SCAN_FOR_MODULES": "OFF" in project.defines.)")));
  }
  run.require(codes::build_failed, "the build failed",
              "The lines above name the file. Once that compiles or links, run again: the build goes on from here.");
}

void regenerate(Runner& runner, const fs::path& directory, const Environment& env) {
  const ToolRun run = runner.inspect("configure", command(directory, {}, {"build.ninja"}, env));
  run.require(codes::build_failed, "CMake could not configure the changed project",
              "The lines above name the place. Correct or undo the last edit there, and run again.");
}

std::optional<Strings> next_steps(const fs::path& directory, const Strings& targets) {
  const auto answer = query_program(command(directory, {"-n"}, targets).argv);
  if (!answer) return std::nullopt;
  Strings steps;
  for (const auto line : split_lines(*answer)) {
    if (line.starts_with('[')) steps.emplace_back(trim(line.substr(line.find(']') + 1)));
  }
  if (steps.empty() && !contains(*answer, "ninja: no work to do.")) return std::nullopt;
  return steps;
}

Strings commands(Runner& runner, const fs::path& directory, const Strings& targets) {
  const std::string answer = ask(runner, directory, "commands", targets);
  const auto lines = split_lines(answer);
  return {lines.begin(), lines.end()};
}

Strings direct_inputs(Runner& runner, const fs::path& directory, const Strings& outputs) {
  const std::string answer = ask(runner, directory, "query", outputs);
  std::set<std::string> inputs;
  bool listing_inputs = false;
  for (std::string_view line : split_lines(answer)) {
    if (!line.starts_with("    ")) {
      listing_inputs = line.starts_with("  input:");
    } else if (listing_inputs) {
      line.remove_prefix(line.find_first_not_of("| "));
      inputs.emplace(line);
    }
  }
  return {inputs.begin(), inputs.end()};
}

}  // namespace pgo::ninja
