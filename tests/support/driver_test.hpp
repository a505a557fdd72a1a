// Runs the real program on the real tools, in a copy of tests/projects/sample.
#pragma once

#include "driver/util/process.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
  Json json;

  const Json& stage(std::string_view name) const;
  fs::path binary(std::string_view stage_name, std::string_view target = "app") const {
    return stage(stage_name)["binaries"][target].text();
  }
  fs::path profile(std::string_view stage_name) const { return stage(stage_name)["profile"].text(); }
  // The names of the stages with this status, joined by spaces.
  std::string with_status(std::string_view wanted) const;
  Findings findings() const { return findings_from_json(json["findings"]); }
};

// Exit 0, with exactly these codes among the findings.
testing::AssertionResult passes(const Outcome& outcome, const std::set<std::string>& codes = {});
// The first error has this code, and its message, fix, command or excerpt holds `text`.
testing::AssertionResult stops(const Outcome& outcome, int status, std::string_view code, std::string_view text = "");

class DriverTest : public InDirectory {
 protected:
  void SetUp() override;

  fs::path llvm_bin() const { return fmt::format("/usr/lib/llvm-{}/bin", llvm_); }
  static fs::path driver_program() {
    return environment_value("PGO_DRIVER_UNDER_TEST").value_or(BUILD_ROOT "/pgo-driver");
  }

  Outcome execute(Strings argv, const Environment& env = {}) const;
  // Must succeed. Returns stdout.
  std::string shell(const std::string& text) const;
  Outcome driver(Strings arguments, const Environment& env = {}) const;
  // Runs recipe.json into work/, with --json.
  Strings run_arguments(const Strings& more = {}) const;
  Outcome run(const Strings& more = {}, const Environment& env = {}) const { return driver(run_arguments(more), env); }

  // Writes recipe.json: `changes` on top of a built-in that is set up for the sample, with a short benchmark.
  void recipe(const std::string& builtin, const std::string& changes = "{}") const;
  // As `recipe`, without the baseline, the benchmark and the install.
  void lean_recipe(const std::string& builtin, const std::string& changes = "{}") const;
  void add_to_project(std::string_view cmake) const { append_file(path("CMakeLists.txt"), fmt::format("{}\n", cmake)); }
  void edit(const fs::path& name, std::string_view from, std::string_view to) const;

  // A toolchain of links to the real one, in which tests replace or remove parts. Later runs use it.
  fs::path copy_toolchain();
  void replace_tool(const std::string& name, std::string_view script) const;

  // How often a function was called, by a profile of clang's or of BOLT's. Read without the driver's own code.
  uint64_t calls(const fs::path& profile, const std::string& function = "counted") const;
  static bool is_bolted(const fs::path& binary) { return contains(read_file(binary), ".note.bolt_info"); }

  int llvm_ = 22;
  std::string toolchain_;
  // A rehearsal takes a third of a test's time, and most tests have the same few.
  bool shares_rehearsals_ = true;
  // Most tests of a failure have no use for the builds that look for its cause.
  bool runs_trials_ = false;
};

// For what depends on how the tools behave.
class OnEachLlvm : public DriverTest, public testing::WithParamInterface<int> {
 protected:
  OnEachLlvm() { llvm_ = GetParam(); }
};

#define RUN_ON_EACH_LLVM(suite) \
  INSTANTIATE_TEST_SUITE_P(Llvm, suite, testing::Values(19, 22), testing::PrintToStringParamName())

}  // namespace pgo
