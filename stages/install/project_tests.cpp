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

struct SuiteResult {
  std::set<std::string> failed = {};
  std::optional<ToolRun> run = {};  // none if there are no tests, or the time was up
};

class Suite {
 public:
  Suite(const Tree& tree, std::string name, const Workspace& workspace)
      : tree_(tree), name_(std::move(name)), workspace_(workspace) {}

  // Returns false if there are no tests.
  bool build() {
    workspace_.runner.progress().activity("building the tests of " + name_);
    bool has_tests = false;
    workspace_.runner.confined(
        confinement(), [&] { has_tests = build_system(tree_.origin.system).build_tests(tree_, workspace_.runner); });
    site_ = resolve(tree_.origin.build_directory, tree_.origin.site);
    if (has_tests && tree_.directory != tree_.origin.build_directory && tree_.origin.tests.takes_filters)
      site_ = mirror_with_tests().site();
    return has_tests;
  }

  SuiteResult run() const {
    struct TimeIsUp {};
    workspace_.runner.progress().activity("running the project's tests on " + name_);
    const TreeOrigin& origin = tree_.origin;
    const Command command{origin.tests.command, {origin.environment.begin(), origin.environment.end()}, site_};
    const Stopwatch clock;
    SuiteResult result;
    try {
      workspace_.runner.confined(confinement(), [&] {
        result.run =
            workspace_.runner.inspect("tests-of-" + replace_all(name_, " ", "-"), command, [&](const fs::path&) {
              if (clock.seconds() > longest_suite) throw TimeIsUp{};
            });
      });
    } catch (const TimeIsUp&) {
      return {{whole_suite}};
    }
    if (!result.run || result.run->exit.ok()) return result;
    result.failed = failed_tests_in(read_file(result.run->log));
    if (result.failed.empty()) result.failed = {whole_suite};
    return result;
  }

 private:
  Confinement confinement() const {
    Paths writable{workspace_.directory, workspace_.shared, tree_.origin.build_directory.parent_path()};
    append(writable, compiler_cache_directories({}, {}));
    return {fresh_directory(workspace_.directory / "outside"), writable};
  }

  // The stage's own mirror is older than the test programs.
  Tree mirror_with_tests() const {
    Tree mirror =
        make_mirror(tree_.moved_to(tree_.origin.build_directory), workspace_.directory / "tested", workspace_.runner);
    for (const auto& binary : tree_.optimized()) {
      const fs::path& place = mirror.select(binary.target).file;
      fs::remove(place);
      fs::copy_file(binary.file, place);
    }
    return mirror;
  }

  const Tree& tree_;
  std::string name_;
  const Workspace& workspace_;
  fs::path site_;
};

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

Findings run_project_tests(const Tree& tree, const Tree& reference, const std::string& reference_stage,
                           Json& statistics, const Workspace& workspace) {
  Suite suite(tree, "the result", workspace);
  if (!suite.build()) return {};
  SuiteResult result = suite.run();
  const bool ran_on_the_input = tree.directory != tree.origin.build_directory && !tree.origin.tests.takes_filters;
  const char* passed = ran_on_the_input ? "passed before BOLT" : "passed";
  statistics.set("tests", passed);
  if (result.failed.empty()) return {};

  Suite usual(reference, reference_stage, workspace);
  const std::set<std::string> excused = usual.build() ? usual.run().failed : result.failed;
  const auto is_excused = [&](const std::string& name) {
    return excused.contains(name) || excused.contains(whole_suite);
  };
  statistics.set("tests", fmt::format("fail as on {}", reference_stage));
  if (std::ranges::all_of(result.failed, is_excused)) return {};

  // A test that fails only now and then says nothing about the build.
  const std::set<std::string> first = std::exchange(result, suite.run()).failed;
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
