#include "stages/install/project_tests.hpp"

#include <algorithm>

#include "driver/build_system/build_system.hpp"
#include "driver/build_system/mirror.hpp"
#include "driver/tools/compiler_cache.hpp"
#include "driver/util/clock.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

// A build that hangs where the user's does not must not hold up the run for ever.
constexpr double longest_suite = 1800;
constexpr const char* whole_suite = "the test suite";
constexpr const char* endless_suite = "the test suite, which did not end";

struct SuiteResult {
  // The tests' names, or else `whole_suite` and the lines that tell of failures.
  std::set<std::string> failed = {};
  std::optional<ToolRun> run = {};  // none if there are no tests, or the time was up

  bool names_tests() const { return run && !failed.contains(whole_suite); }
  // Whether a failure here says nothing, since `usual` got no further.
  bool is_excused(const std::string& failure, const SuiteResult& usual) const {
    return usual.failed.contains(failure) || usual.failed.contains(endless_suite) ||
           (names_tests() && usual.failed.contains(whole_suite));
  }
};

Confinement confinement_to_test(const Tree& tree, const Workspace& workspace) {
  Paths writable{workspace.directory, workspace.shared, tree.origin.build_directory.parent_path()};
  append(writable, compiler_cache_directories({}, {}));
  return {fresh_directory(workspace.directory / "outside"), writable};
}

// Returns the directory to run them in, or nothing if there are no tests. `mirror_directory` may be empty.
std::optional<fs::path> build_suite(const Tree& tree, const std::string& name, const fs::path& mirror_directory,
                                    const Workspace& workspace) {
  Runner& runner = workspace.runner;
  runner.progress().activity("building the tests of " + name);
  bool has_tests = false;
  runner.confined(confinement_to_test(tree, workspace),
                  [&] { has_tests = build_system(tree.origin.system).build_tests(tree, runner); });
  if (!has_tests) return std::nullopt;
  const fs::path& build = tree.origin.build_directory;
  if (mirror_directory.empty() || !tree.origin.tests.takes_filters) return resolve(build, tree.origin.site);
  // The stage's own mirror is older than the test programs.
  const Tree mirror = make_mirror(tree.moved_to(build), mirror_directory, runner);
  for (const auto& binary : tree.optimized()) {
    const fs::path& place = mirror.select(binary.target).file;
    fs::remove(place);
    fs::copy_file(binary.file, place);
  }
  return mirror.site();
}

SuiteResult run_suite(const Tree& tree, const fs::path& site, const std::string& name, const Workspace& workspace) {
  struct TimeIsUp {};
  Runner& runner = workspace.runner;
  runner.progress().activity("running the project's tests on " + name);
  const TreeOrigin& origin = tree.origin;
  const Command command{origin.tests.command, {origin.environment.begin(), origin.environment.end()}, site};
  const Stopwatch clock;
  SuiteResult result;
  try {
    runner.confined(confinement_to_test(tree, workspace), [&] {
      result.run = runner.inspect("tests-of-" + replace_all(name, " ", "-"), command, [&](const fs::path&) {
        if (clock.seconds() > longest_suite) throw TimeIsUp{};
      });
    });
  } catch (const TimeIsUp&) {
    return {{endless_suite}};
  }
  if (result.run->exit.ok()) return result;
  const std::string log = read_file(result.run->log);
  result.failed = failed_tests_in(log);
  if (!result.failed.empty()) return result;
  const fs::path stage = origin.build_directory.parent_path();
  result.failed = failures_told_in(replace_all(replace_all(log, site.string(), "."), stage.string(), ".."));
  result.failed.insert(whole_suite);
  return result;
}

}  // namespace

std::set<std::string> failed_tests_in(std::string_view log) {
  static const std::array patterns{Pattern(R"(^\s*\d+ - (.+) \([^()]+\))"),
                                   Pattern(R"(^\s*\d+/\d+ (\S.*?)\s+(FAIL|TIMEOUT|ERROR)\s)"),
                                   Pattern(R"(^(?:FAIL|ERROR): (\S+)\s*$)")};
  std::set<std::string> names;
  for (const auto line : split_lines(log)) {
    if (contains(line, " (Disabled)") || contains(line, " (Skipped)")) continue;
    for (const auto& pattern : patterns) {
      if (const auto match = pattern.find(line); !match.empty()) names.emplace(match[1]);
    }
  }
  return names;
}

std::set<std::string> failures_told_in(std::string_view log) {
  static const Pattern failure(R"(\bFAIL(ED|URE)?\b|\b[Ff]ailed\b|^\s*not ok\b|\*\*\* \[|)"
                               "Segmentation fault|Aborted|Illegal instruction|Bus error|Floating point exception");
  // Times, addresses and process ids differ from run to run, and each compiler names an assertion's function its own
  // way.
  static const Pattern passing(R"(\b(0x[0-9a-f]+|\d+([.:]\d+)+|\d{4,}|\d+ ?m?s)\b|:\d+: .*: Assertion )");
  static const Pattern total(R"((?i)(?:^|[^\w\s]\s)\s*(\d{1,3}) (?:\w+ ){0,3}failed|failed[:=] *(\d{1,3})\b)");
  std::set<std::string> lines;
  for (const auto line : split_lines(log)) {
    if (!failure.is_in(line)) continue;
    const auto count = total.find(line);
    if (count.empty()) {
      lines.insert(shorten(trim(passing.replace_all(printable(line), "#")), 200));
      continue;
    }
    // A smaller total is thus a part of a larger one.
    for (int n = parse_integer<int>(count[count[1].empty() ? 2 : 1]).value_or(0); n > 0; --n)
      lines.insert(fmt::format("failure number {}", n));
  }
  return lines;
}

Findings run_project_tests(const Tree& tree, const Tree& reference, const std::string& reference_stage,
                           Json& statistics, const Workspace& workspace) {
  // A test that calls the build system fails in any mirror, so the reference gets one too.
  const bool is_mirrored = tree.directory != tree.origin.build_directory;
  const auto mirror = [&](const char* name) { return is_mirrored ? workspace.directory / name : fs::path(); };
  const auto site = build_suite(tree, "the result", mirror("tested"), workspace);
  if (!site) return {};
  SuiteResult result = run_suite(tree, *site, "the result", workspace);
  const bool ran_on_the_input = is_mirrored && !tree.origin.tests.takes_filters;
  const char* passed = ran_on_the_input ? "passed before BOLT" : "passed";
  statistics.set("tests", passed);
  if (result.failed.empty()) return {};

  const auto usual_site = build_suite(reference, reference_stage, mirror("tested-reference"), workspace);
  const SuiteResult usual = usual_site ? run_suite(reference, *usual_site, reference_stage, workspace) : result;
  const auto is_excused = [&](const std::string& failure) { return result.is_excused(failure, usual); };
  statistics.set("tests", fmt::format("fail as on {}", reference_stage));
  if (std::ranges::all_of(result.failed, is_excused)) return {};

  // A test that fails only now and then says nothing about the build.
  const std::set<std::string> first = std::exchange(result, run_suite(tree, *site, "the result", workspace)).failed;
  Strings broken;
  std::ranges::copy_if(result.failed, std::back_inserter(broken),
                       [&](const std::string& name) { return first.contains(name) && !is_excused(name); });
  if (result.failed.empty()) statistics.set("tests", passed);
  if (broken.empty()) return {};
  const Finding finding =
      error(codes::output_differs,
            fmt::format("what passes on \"{}\" fails on the result: {}", reference_stage, join_some(broken)),
            "If that test cannot pass on any optimized build, give the install stage \"tests\": false.");
  return {result.run ? result.run->blame(finding) : finding};
}

}  // namespace pgo
