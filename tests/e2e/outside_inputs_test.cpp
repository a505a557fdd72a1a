// A rerun follows what a build reads outside its source, whichever way it names the place.
#include "driver/util/machine.hpp"
#include "tests/support/any_build.hpp"

namespace pgo {
namespace {

class OutsideInputs : public AnyBuild, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    AnyBuild::SetUp();
    write_project(GetParam(), "gcc");
    Json recipe = load_json(path("recipe.json"));
    write("recipe.json",
          Json::object(
              {{"version", 1},
               {"toolchain", "gcc"},
               {"project", recipe["project"]},
               {"stages", json(R"({"build": {"kind": "build"}, "install": {"kind": "install", "of": "build"}})")}})
              .dump());
  }

  // What the command prints ends up in the program.
  void generate_with(const std::string& command) const {
    edit("project/generate.sh", R"(cat "$1/.settings/hidden")", command);
  }

  std::string installed(const Environment& env = {}, const std::set<std::string>& findings = {}) const {
    const Outcome outcome = run({}, env);
    return passes(outcome, findings) ? installed_output() : outcome.err;
  }
};

INSTANTIATE_TEST_SUITE_P(BuildSystems, OutsideInputs, testing::ValuesIn(all_build_systems()),
                         [](const auto& each) { return each.param; });

TEST_P(OutsideInputs, ADirectoryOfDataCounts) {
  generate_with(fmt::format("for f in '{}'/*.word; do cat \"$f\"; done", path("my data").string()));
  write("my data/a.word", "one");
  ASSERT_THAT(installed(), HasSubstr(" one "));
  EXPECT_EQ(run().with_status("ran"), "");
  write("my data/a.word", "two");
  EXPECT_THAT(installed(), HasSubstr(" two "));
  write("my data/b.word", "three");
  EXPECT_THAT(installed(), HasSubstr(" twothree "));
}

TEST_P(OutsideInputs, OneScriptMayLeadToAnother) {
  generate_with("sh \"$1/sub/inner.sh\"");
  write("project/sub/inner.sh", fmt::format("sh '{}'\n", path("tools/outer.sh").string()));
  write("tools/outer.sh", fmt::format("cat '{}'\n", write("word", "one").string()));
  ASSERT_THAT(installed(), HasSubstr(" one "));
  write("word", "two");
  EXPECT_THAT(installed(), HasSubstr(" two "));
}

TEST_P(OutsideInputs, AGeneratorOnThePathCounts) {
  generate_with("say");
  fs::create_directory(path("bin"));
  fs::create_symlink(write_script("tool/say", "echo one"), path("bin/say"));
  const Environment env{{"PATH", path("bin").string() + ":" + environment_value("PATH").value_or("")}};
  ASSERT_THAT(installed(env), HasSubstr(" one "));
  write_script("tool/say", "echo two");
  EXPECT_THAT(installed(env), HasSubstr(" two "));
}

TEST_P(OutsideInputs, AVariableMayNameThePlace) {
  generate_with("cat \"$WORDS/first\"");
  write("words/first", "one");
  const Environment env{{"WORDS", path("words")}};
  ASSERT_THAT(installed(env), HasSubstr(" one "));
  write("words/first", "two");
  EXPECT_THAT(installed(env), HasSubstr(" two "));
}

TEST_P(OutsideInputs, ADatabaseThatIsOpenedForWritingIsReadAnew) {
  generate_with(fmt::format("cat 0<> '{}'", write("words.db", "one").string()));
  ASSERT_THAT(installed({}, {"stray-write"}), HasSubstr(" one "));
  write("words.db", "two");
  EXPECT_THAT(installed({}, {"stray-write"}), HasSubstr(" two "));
}

TEST_P(OutsideInputs, WhatAnInstallRuleCopiesCounts) {
  append_file(path("project/after-install.sh"),
              fmt::format("cp '{}' \"$DESTDIR$2/share\"\n", write("extras/note", "one").string()));
  ASSERT_THAT(installed(), HasSubstr("note:one"));
  write("extras/note", "two");
  EXPECT_THAT(installed(), HasSubstr("note:two"));
}

}  // namespace
}  // namespace pgo
