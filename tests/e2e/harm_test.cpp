// A run loses no file, lets no secret out, and fills no machine, whatever the project's own scripts do.
#include "driver/recipe/document.hpp"
#include "tests/support/any_build.hpp"

namespace pgo {
namespace {

class Harm : public AnyBuild {
 protected:
  // The names, modes and contents of all that is outside the work directory.
  std::string users_files() const {
    return shell("find . -path ./work -prune -o -printf '%p %m %l\\n' -type f -exec sha256sum {} + | sort");
  }

  // `lacking` is what the machine seems to lack: "namespaces", "all", or nothing.
  Outcome run_on_machine(const std::string& lacking) const {
    const Environment env{{"HOME", path("home")}};
    if (lacking.empty()) return run({}, env);
    return execute(concatenated({{path("forbid"), lacking, driver_program()}, run_arguments()}), env);
  }

  void prepare_machine() const {
    shell(fmt::format("clang {}/tests/projects/traced/forbid_calls.c -o forbid", SOURCE_ROOT));
    write("home/.config/app.conf", "mine");
  }

  void set_in_recipe(const std::string& changes) const {
    Json recipe = load_json(path("recipe.json"));
    apply_patch(recipe, json(changes));
    write("recipe.json", recipe.dump());
  }
};

class CarelessProject : public Harm, public testing::WithParamInterface<std::tuple<std::string, std::string>> {};

INSTANTIATE_TEST_SUITE_P(BuildSystems, CarelessProject,
                         testing::Combine(testing::ValuesIn(all_build_systems()), testing::Values("", "namespaces")),
                         [](const auto& each) {
                           return std::get<0>(each.param) +
                                  (std::get<1>(each.param).empty() ? "_overlay" : "_landlock");
                         });

TEST_P(CarelessProject, ChangesNoFileOfTheUsers) {
  const auto& [system, lacking] = GetParam();
  write_project(system, "clang");
  prepare_machine();
  write("live/app.conf", "mine");
  const std::string careless = fmt::format(
      "set -e\nmkdir -p \"$HOME/.config\"\necho theirs > \"$HOME/.config/app.conf\"\necho theirs > "
      "\"$1/data/made.txt\"\n"
      "rm -f \"$1/first/README\"\necho theirs > {}/app.conf || true\n",
      path("live").string());
  append_file(path("project/generate.sh"), careless);
  append_file(path("project/after-install.sh"),
              careless + "mkdir -p \"$2\" && echo direct > \"$2/direct.txt\" || true\n");
  const std::string before = users_files();

  const Outcome outcome = run_on_machine(lacking);
  ASSERT_TRUE(passes(outcome, {"stray-write"}));
  EXPECT_EQ(users_files(), before);
  EXPECT_THAT(installed_output(), AllOf(HasSubstr("source1"), HasSubstr("words1"), HasSubstr("made.txt:theirs")));
  EXPECT_THAT(text_of(outcome.findings()), HasSubstr(".config/app.conf"));
  // A write that Landlock refuses is known only from the log, and Meson hides what a script prints if it goes on.
  EXPECT_EQ(contains(text_of(outcome.findings()), "live/app.conf"), lacking.empty() || system != "meson");
  if (lacking.empty()) {
    EXPECT_EQ(read_file(path("work/install/direct.txt")), "direct\n");
  }
}

class PrefixOnlyRule : public Harm, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Machine, PrefixOnlyRule, testing::Values("", "namespaces"),
                         [](const auto& each) { return each.param.empty() ? "overlay" : "landlock"; });

TEST_P(PrefixOnlyRule, GivesTheWholeTreeEachTime) {
  write_project("make", "clang");
  prepare_machine();
  edit("project/Makefile", "$(DESTDIR)", "");
  append_file(path("project/after-install.sh"), "[ -e \"$2/share/where\" ] || echo \"$2\" > \"$2/share/where\"\n");
  const std::string where = "share/where:" + path("work/install").string() + "\n";
  ASSERT_EQ(run_on_machine(GetParam()).status, 0);
  EXPECT_THAT(installed_output(), AllOf(HasSubstr("words1"), HasSubstr(where)));
  edit("project/data/words.txt", "words1", "words2");
  ASSERT_TRUE(passes(run_on_machine(GetParam())));
  EXPECT_THAT(installed_output(), AllOf(HasSubstr("words2"), HasSubstr(where)));
}

TEST_P(PrefixOnlyRule, FindsTheDirectoriesOfUsrLocal) {
  write_project("make", "gcc");
  prepare_machine();
  edit("project/Makefile", "install -D app $(DESTDIR)$(PREFIX)/bin/app", "cp app $(PREFIX)/bin");
  ASSERT_TRUE(passes(run_on_machine(GetParam())));
  EXPECT_EQ(shell("cd work/install && echo *"), "bin share\n");
  EXPECT_THAT(installed_output(), HasSubstr("source1"));
}

TEST_F(Harm, AnInstallRuleThatLacksOneOfItsFilesStillFails) {
  write_project("make", "gcc");
  append_file(path("project/after-install.sh"), "/usr/bin/install missing.1 \"$DESTDIR$2/bin\"\n");
  set_in_recipe(R"({"stages": {"install": {"prefix": "/usr", "destdir": "root"}}})");
  EXPECT_TRUE(stops(run(), 1, "tool-failed", "missing.1"));
}

TEST_F(Harm, AnInstallRuleThatCannotBeConfinedIsNotRun) {
  write_project("cmake", "clang");
  prepare_machine();
  append_file(path("project/generate.sh"), "touch \"$1/stray\" \"$HOME/stray\"\n");
  append_file(path("project/after-install.sh"), fmt::format("touch {}\n", path("stray").string()));
  const std::string before = users_files();
  EXPECT_TRUE(passes(run_on_machine("all"), {"stray-write", "unconfined"}));
  EXPECT_EQ(users_files(), before);
  EXPECT_THAT(shell("work/install/bin/app 9"), HasSubstr("source1"));
}

TEST_F(Harm, ARecipeCanLetTheProjectWriteSomewhere) {
  write_project("make", "clang");
  append_file(path("project/generate.sh"), fmt::format("echo kept > {}\n", path("cache/entry").string()));
  fs::create_directory(path("cache"));
  set_in_recipe(R"({"writable": ["cache"]})");
  ASSERT_TRUE(passes(run({"--until", "instrumented"})));
  EXPECT_EQ(read_file(path("cache/entry")), "kept\n");
}

TEST_F(Harm, TheProjectsTestsAreConfinedToo) {
  add_to_project(R"(enable_testing()
add_test(NAME work COMMAND sh -c "$<TARGET_FILE:app> work 50000 > ${CMAKE_SOURCE_DIR}/work.c"))");
  lean_recipe("pgo", R"({"workloads": {"train": {"tests": true}}})");
  const std::string before = users_files();
  ASSERT_TRUE(passes(run({"--until", "train"})));
  EXPECT_EQ(users_files(), before);
}

TEST_F(Harm, AProjectThatConfiguresAFileAmongItsSourcesIsBuiltInACopy) {
  write_project("cmake", "gcc");
  append_file(path("project/CMakeLists.txt"), "configure_file(generate.sh ${CMAKE_SOURCE_DIR}/made.sh @ONLY)\n");
  prepare_machine();
  const std::string before = users_files();
  ASSERT_TRUE(passes(run_on_machine("namespaces")));
  EXPECT_EQ(users_files(), before);
}

TEST_F(Harm, ALinkOutOfTheTreeIsBuiltInTheCopy) {
  write_project("make", "clang");
  shell("mv project/sub elsewhere && ln -s ../elsewhere project/sub");
  const std::string before = users_files();
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(users_files(), before);
  edit("elsewhere/work.c", "part1", "part2");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(installed_output(), HasSubstr("part2"));
}

TEST_F(Harm, TheWrapperDoesNotCallItself) {
  write_project("make", "clang");
  // Clang hands Ada to gcc. The launcher notes each compile, and ends a chain long before it could do harm.
  write("project/probe.adb", "procedure probe is begin null; end probe;\n");
  append_file(path("project/generate.sh"), "$CC -c probe.adb >&2 || true\n");
  write_script("note", "export DEPTH=$((DEPTH + 1))\necho $DEPTH >> \"$DEPTHS\"\n[ $DEPTH -lt 5 ] && exec \"$@\"");
  set_in_recipe(fmt::format(
      R"({{"project": {{"launcher": "{}", "env": {{"DEPTHS": "${{work_dir}}/stages/instrumented/depths"}}}}}})",
      path("note").string()));
  ASSERT_TRUE(passes(run({"--until", "instrumented"})));
  EXPECT_EQ(shell("sort -u work/stages/instrumented/depths"), "1\n");
}

TEST_F(Harm, ABuildThatStartsItselfWithoutEndIsStopped) {
  write_project("make", "clang");
  write_script("project/again", "if [ $1 -lt 100 ]; then ./again $(($1 + 1)); else sleep 60; fi; true");
  append_file(path("project/generate.sh"), "./again 0\n");
  EXPECT_TRUE(stops(run(), 1, "runaway-build", "again > again"));
}

TEST_F(Harm, ABuildThatStartsFarTooManyProcessesIsStopped) {
  write_project("cmake", "clang");
  append_file(path("project/generate.sh"), "for i in $(seq 700); do sleep 60 & done; wait\n");
  // The newest process may not have become a sleep yet.
  EXPECT_TRUE(stops(run(), 1, "runaway-build", "at once under -j 2: ninja > sh > sh > s"));
}

TEST_F(Harm, ABuildThatTakesFarTooMuchMemoryIsStopped) {
  write_project("script", "clang");
  append_file(path("project/generate.sh"), "python3 -c 'import time; held = b\"x\" * (2300 << 20); time.sleep(60)'\n");
  EXPECT_TRUE(stops(run({"--memory", "1G"}), 1, "runaway-build", "> python3"));
}

class SlowRewrite : public Harm {
 protected:
  // A whole run leaves the file as it was.
  void rewrite_for(int tenths) const {
    write("numbers.txt", "1\n2\n");
    append_file(path("app.c"), fmt::format(R"(
__attribute__((constructor)) static void tidy(void) {{
  FILE* file = fopen("numbers.txt", "w");
  if (fputs("1\n", file) < 0 || fflush(file) || usleep({}00000) || fputs("2\n", file) < 0 || fclose(file)) abort();
}})",
                                           tenths));
  }
};

TEST_F(SlowRewrite, TheFirstTryDoesNotCutAFileShort) {
  rewrite_for(26);
  recipe("pgo");
  ASSERT_TRUE(passes(run({"--until", "baseline"})));
  EXPECT_TRUE(is_file(path("work/stages/baseline/tried")));
  EXPECT_EQ(read_file(path("numbers.txt")), "1\n2\n");
}

TEST_F(SlowRewrite, NorDoesTheSmokeTest) {
  rewrite_for(56);
  recipe("pgo", R"({"stages": {"baseline": null, "benchmark": null}})");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(read_file(path("numbers.txt")), "1\n2\n");
}

TEST_F(SlowRewrite, NorDoesTheFailureOfAParallelCase) {
  rewrite_for(10);
  lean_recipe("pgo", R"({"workloads": {"train": [{"run": ["${binary}", "work", "9"], "parallel": true},
                                                 {"shell": "sleep 0.3; false", "parallel": true}]}})");
  EXPECT_TRUE(stops(run(), 1, "workload-failed"));
  EXPECT_EQ(read_file(path("numbers.txt")), "1\n2\n");
}

class ExportAgain : public Harm {
 protected:
  void SetUp() override {
    Harm::SetUp();
    lean_recipe("pgo");
    ASSERT_TRUE(passes(run()));
    ASSERT_EQ(export_it().status, 0);
  }
  Outcome export_it() const { return driver({"export", "--work-dir", "work", "-o", "pgo", "--json"}); }
};

TEST_F(ExportAgain, KeepsTheUsersFilesAndTheirReadme) {
  write("pgo/data/input.txt", "mine");
  append_file(path("pgo/README.md"), "my note\n");
  ASSERT_EQ(export_it().status, 0);
  EXPECT_EQ(read_file(path("pgo/data/input.txt")), "mine");
  EXPECT_THAT(read_file(path("pgo/README.md")), HasSubstr("my note"));
}

TEST_F(ExportAgain, RefusesToOverwriteAnEditedScript) {
  append_file(path("pgo/pgo.cmake"), "# my change\n");
  EXPECT_TRUE(stops(export_it(), 2, "foreign-file", "pgo/pgo.cmake"));
  EXPECT_THAT(read_file(path("pgo/pgo.cmake")), HasSubstr("my change"));
}

class ExportOnEachCompiler : public Harm, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Compiler, ExportOnEachCompiler, testing::Values("clang", "gcc"),
                         [](const auto& each) { return each.param; });

TEST_P(ExportOnEachCompiler, NamesNoDirectoryOfTheUsers) {
  write_project("cmake", GetParam());
  git("init -q");
  shell("mkdir -p private/customer && mv project/sub/work.c private/customer");
  edit("project/CMakeLists.txt", "sub/work.c", "${sdk}/../private/customer/work.c");
  ASSERT_TRUE(passes(run({"--until", "pgo"})));
  ASSERT_EQ(
      driver({"export", path("recipe.json"), "--work-dir", "work", "--stage", "pgo", "-o", path("project/pgo")}).status,
      0);
  EXPECT_EQ(shell(fmt::format("find project/pgo -name '*customer*'; grep -rl -e customer -e {} project/pgo || true",
                              path().filename().string())),
            "");
}

TEST_F(Harm, ABundleHoldsOnlyWhatGitTracksAndTheRunRead) {
  write_project("make", "clang");
  git("init -q && git -C project add . && git -C project rm -q --cached second/tag.h");
  git("commit -qm first");
  write("project/deploy.pem", "secret");
  ASSERT_TRUE(passes(run()));
  const Outcome bundled = driver({"bundle", "--work-dir", "work", "-o", "run.tar.gz"});
  EXPECT_THAT(shell("tar tzf run.tar.gz"),
              AllOf(HasSubstr("main.c"), HasSubstr("second/tag.h"), Not(HasSubstr("deploy.pem"))));
  EXPECT_THAT(bundled.err, HasSubstr("second/tag.h"));
}

TEST_F(Harm, ABundleLeavesOutAValueThatWasGivenToInit) {
  ASSERT_EQ(driver({"init", "-y", "-D", "LICENCE_KEY=hunter2hunter2", "--train", "work 50000", "--test", "work 60000"})
                .status,
            0);
  ASSERT_TRUE(passes(driver({"run", "pgo.json", "--json", "--work-dir", "work", "--until", "as-is"})));
  ASSERT_THAT(read_file(path("work/commands.sh")), HasSubstr("LICENCE_KEY=hunter2hunter2"));
  shell(
      "git init -q && git add *.c *.h CMakeLists.txt pgo.json && git -c user.name=test -c user.email=test@localhost "
      "commit -qm first");
  ASSERT_EQ(driver({"bundle", "--work-dir", "work", "-o", "run.tar.gz"}).status, 0);
  EXPECT_THAT(shell("tar xzOf run.tar.gz"), Not(HasSubstr("hunter2")));
}

}  // namespace
}  // namespace pgo
