// A newcomer's path: the package, `init`, and the reports.
#include <unistd.h>

#include "driver/util/shell.hpp"
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Adoption : public DriverTest {
 protected:
  Outcome run_written_recipe() const { return driver({"run", "pgo.json", "--json", "--budget", "0"}); }
};

TEST_F(Adoption, ThePackageWorksFromAnywhereForAUserWhoIsNotRoot) {
  shell(
      fmt::format("cpack --config {}/CPackConfig.cmake -B packages && dpkg-deb -x packages/*.deb unpacked && mv "
                  "unpacked/usr 'moved here'",
                  BUILD_ROOT));
  EXPECT_THAT(shell("dpkg-deb -f packages/*.deb Depends"), AllOf(HasSubstr("libarchive"), HasSubstr("ninja-build")));
  EXPECT_THAT(shell("tar tzf packages/*.tar.gz"),
              AllOf(HasSubstr("libexec/pgo-driver/pgo-sampler"), HasSubstr("man1/pgo-driver.1"),
                    HasSubstr("recipes/schema.json"), HasSubstr("caches/llvm-common.cmake")));
  write_script("session", R"(export PATH="$PWD/moved here/bin:$PATH" HOME=$PWD/project TMPDIR=/var/tmp
    cd project && pgo-driver init --train 'work 20000000' --test 'work 7000000' --extends autofdo-bolt &&
    pgo-driver plan clang-bolt-pgo > /dev/null && pgo-driver run pgo.json --json --budget 0)");
  shell("mkdir project && mv *.c *.h *.txt project && chmod -R a+rX . && chmod a+x session && chmod a+w project");
  shares_rehearsals_ = false;
  const Outcome outcome =
      execute(geteuid() == 0 ? Strings{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "./session"}
                             : Strings{"./session"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_TRUE(is_bolted(outcome.binary("bolt")));
  EXPECT_EQ(shell("project/pgo-work/sample/install/bin/app work 9"),
            shell(outcome.binary("as-is").string() + " work 9"));

  const auto complete = [&](const std::string& words) {
    return shell(fmt::format(
        R"(bash -c '. "moved here/share/bash-completion/completions/pgo-driver"; COMP_WORDS=("moved here/bin/pgo-driver" {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _pgo_driver; echo ${{COMPREPLY[*]}}')",
        words));
  };
  EXPECT_EQ(complete("bu"), "bundle\n");
  EXPECT_EQ(complete("run --re"), "--reuse-profiles --redo\n");
  EXPECT_EQ(complete("run cs"), "cspgo-bolt\n");
}

TEST_F(Adoption, TheManualHasEveryCommandAndOption) {
  const std::string help = driver({"--help"}).out;
  const Strings texts{read_file(fs::path(SOURCE_ROOT) / "docs/pgo-driver.1"),
                      read_file(fs::path(SOURCE_ROOT) / "docs/commands.md")};
  size_t options = 0;
  for (const auto line : split_lines(between(help, "Subcommands:\n", "\n\n"))) {
    if (!line.starts_with("  ") || line[2] == ' ') continue;
    const std::string command(split_words(line).at(0));
    Strings names{command};
    const std::string own = replace_all(driver({command, "--help"}).out, ",", " ");
    for (const auto word : split_words(own)) {
      if (word.starts_with("--") && word.size() > 2) names.emplace_back(word);
    }
    options += names.size();
    for (const auto& name : names) EXPECT_THAT(texts, testing::Each(HasSubstr(name))) << name;
  }
  EXPECT_GT(options, 40);
}

TEST_F(Adoption, InitTrainsOnTheTestsAndOverwritesNothing) {
  add_to_project(
      "enable_testing()\nadd_test(NAME long COMMAND app work 60000)\nadd_executable(app_fuzzer app.c work.c server.c)");
  const Outcome outcome = driver({"init"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("app_fuzzer"));
  EXPECT_FALSE(fs::exists(path("CMakeCache.txt")));
  const Outcome result = run_written_recipe();
  ASSERT_TRUE(passes(result, {"benchmark-on-training"}));
  EXPECT_EQ(calls(result.profile("clang-train")), 60000);
  EXPECT_TRUE(stops(driver({"init", "--json"}), 2, "foreign-file", "pgo.json"));
  EXPECT_THAT(read_file(path("pgo.json")), HasSubstr("ctest"));
  EXPECT_TRUE(stops(driver({"init", "--json", "-o", "other.json", "--target", "ap"}), 2, "invalid-usage", "app"));
}

TEST_F(Adoption, InitPrefersTheProgramWhoseFileIsNamedAfterTheProject) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.21)
project(Tool C)
add_executable(Tool.Analyzer app.c work.c server.c)
add_executable(Tool.Shell app.c work.c server.c)
set_target_properties(Tool.Shell PROPERTIES OUTPUT_NAME tool))");
  EXPECT_THAT(driver({"init", "--train", "work 9"}).err, HasSubstr("It optimizes Tool.Shell."));
}

TEST_F(Adoption, InitAsksOnATerminal) {
  add_to_project("add_executable(zebra app.c work.c server.c)");
  shell(fmt::format(R"(printf 'zebr\nzebra\nwork 40000\nstdin 0 < amount\n' | script -qec {} /dev/null)",
                    shell_quote(driver_program().string() + " init")));
  write("amount", "9");
  const Outcome outcome = run_written_recipe();
  ASSERT_TRUE(passes(outcome));
  EXPECT_TRUE(is_bolted(outcome.binary("bolt", "zebra")));
  EXPECT_EQ(calls(outcome.profile("clang-train")), 40000);
}

TEST_F(Adoption, InitFindsTheBuildFilesThePresetAndTheInputs) {
  shell("mkdir -p build/cmake corpus && rm CMakeLists.txt && for n in 1 2 3 4; do echo ${n}0000 > corpus/$n; done");
  write("reader.c", R"(#include <stdio.h>
    __attribute__((noinline)) int counted(int n) { return n % 7; }
    int main(int argc, char** argv) { int n, sum = 0; if (fscanf(fopen(argv[1], "r"), "%d", &n) != 1) return 1;
                                      while (n--) sum += counted(n); return printf("%d\n", sum + FAST) < 0; })");
  write("build/cmake/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(demo C)\noption(DEMO_BUILD_TOOLS \"\" OFF)\n"
        "add_executable(a_checker ../../reader.c)\nadd_executable(reader ../../reader.c)\ninstall(TARGETS reader)\n"
        "add_compile_definitions(FAST=${FAST}$ENV{MORE})\n");
  write("build/cmake/base.json", R"({"version": 4, "configurePresets": [{"name": "base", "hidden": true,
      "generator": "Unix Makefiles", "binaryDir": "out", "environment": {"MORE": "+1"},
      "cacheVariables": {"FAST": "1", "CMAKE_C_COMPILER": "gcc"}}]})");
  write("build/cmake/CMakePresets.json", R"({"version": 4, "include": ["base.json"], "configurePresets": [
      {"name": "debug", "inherits": "base", "cacheVariables": {"CMAKE_BUILD_TYPE": "Debug"}},
      {"name": "ship", "inherits": "base", "cacheVariables": {"CMAKE_BUILD_TYPE": "Release"}},
      {"name": "elsewhere", "inherits": "ship", "condition": false}]})");
  const Outcome outcome =
      driver({"init", "--train", "corpus", "--extends", "pgo", "-o", "ci/pgo.json", "--ci", "github"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("\"ship\""), HasSubstr("DEMO_BUILD_TOOLS"), HasSubstr("held back")));
  EXPECT_THAT(read_file(path("ci/.github/workflows/pgo.yml")), HasSubstr("recipe: \"pgo.json\""));
  const Outcome result = driver({"run", "ci/pgo.json", "--json", "--budget", "0"});
  ASSERT_TRUE(passes(result));
  EXPECT_EQ(calls(result.profile("train")), 10000 + 20000 + 30000);
  EXPECT_EQ(shell("pgo-work/demo/install/bin/reader corpus/1"), "29996\n");
  EXPECT_FALSE(fs::exists(path("build/cmake/out")));
  EXPECT_TRUE(stops(driver({"run", "ci/pgo.json", "--json", "--preset", "shop"}), 2, "invalid-recipe", "\"ship\""));
}

TEST_F(Adoption, InitSplitsOnlyInputsAndOnlyAsTheShellSeesThem) {
  shell("mkdir -p flat deep/a deep/b && touch flat/1 flat/2 flat/.hidden deep/a/1 deep/a/2 deep/b/1 deep/b/2");
  const auto remarks = [&](const char* arguments) {
    fs::remove(path("pgo.json"));
    const Outcome outcome = driver({"init", std::string("--train=") + arguments, "--extends", "pgo"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
  };
  EXPECT_THAT(remarks("-9 flat/"), HasSubstr("One in 2 of the files"));
  for (const char* arguments : {"-o flat/", "app.c flat/", "-r deep/*"})
    EXPECT_THAT(remarks(arguments), Not(HasSubstr("held back"))) << arguments;
}

TEST_F(Adoption, EachFileThatInitHoldsBackIsACase) {
  write("app.c",
        "#include <stdio.h>\nint main(int argc, char** argv) {\n"
        "for (volatile int i = 0; i < 999; ++i) {}\nreturn puts(argv[argc - 1]) < 0; }\n");
  shell("mkdir in && cd in && touch 1 2 3 4 5 6 7 8");
  ASSERT_EQ(driver({"init", "--train", "in", "--extends", "pgo"}).status, 0);
  const Outcome outcome = driver({"run", "pgo.json", "--json", "--budget", "0", "--work-dir", "work"});
  EXPECT_THAT(outcome.stage("benchmark")["metrics"]["pgo"]["cases"].keys(),
              testing::UnorderedElementsAre("held back 1", "held back 2"))
      << outcome.err;
  EXPECT_EQ(shell("cat work/stages/benchmark/output/pgo/*.txt"), "in/4\nin/8\n");
}

TEST_F(Adoption, AnInputInTheHomeDirectoryIsTracked) {
  const TemporaryDirectory home;
  lean_recipe(
      "pgo",
      R"json({"workloads": {"train": {"run": null, "shell": "read n < ~/amount && \"$PGO_BINARY\" work $n"}}})json");
  for (const uint64_t amount : {50000, 60000}) {
    write_file(home.path() / "amount", fmt::format("{}\n", amount));
    EXPECT_EQ(calls(run({"--until", "train"}, {{"HOME", home.path()}}).profile("train")), amount);
  }
}

TEST_F(Adoption, AnImportCanReplaceTheTrainingInPlace) {
  lean_recipe("pgo");
  fs::copy_file(run({"--until", "train"}).profile("train"), path("kept.profdata"));
  remove_tree(path("work"));
  lean_recipe("pgo", R"({"stages": {"train": {"kind": "import", "files": ["kept.profdata"]}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.with_status("ran"), "train pgo");
}

TEST_F(Adoption, TheCMakePackageGivesATargetWithTheBuildsSettings) {
  write("short.json", R"({"version": 1, "extends": "pgo", "stages": {"benchmark": null}})");
  add_to_project(
      "find_package(PgoDriver REQUIRED)\n"
      "pgo_driver_add_target(TARGETS app TRAIN work 40000 RECIPE short.json EXPORT pgo)\n"
      "set(NAME app CACHE STRING \"\")\nset_target_properties(app PROPERTIES OUTPUT_NAME \"${NAME}\")");
  shell(
      fmt::format("cmake --install {} --prefix prefix && cmake -S . -B build -DCMAKE_PREFIX_PATH=$PWD/prefix "
                  "'-DNAME=my app' && cmake --build build --target pgo",
                  BUILD_ROOT));
  EXPECT_TRUE(is_program(path("build/pgo-driver/pgo/install/bin/my app")));
  EXPECT_THAT(shell("cat pgo/data/*/counters.proftext"), HasSubstr("\n40000\n"));
}

class Reports : public DriverTest {
 protected:
  // The page as a browser has built it.
  std::string rendered(const std::string& more = "") const {
    return shell(
        fmt::format("HOME=$PWD chromium --headless --disable-gpu --disable-quic --no-first-run "
                    "--disable-background-networking --disable-component-update "
                    "--disable-sync --user-data-dir=browser {} {} --dump-dom \"file://$PWD/work/report.html\"; while "
                    "[ \"$(pgrep -c -P $PPID)\" -gt 1 ]; do sleep 0.1; done",
                    geteuid() == 0 ? "--no-sandbox" : "", more));
  }
};

TEST_F(Reports, AGoodRunShowsItsGainProfilesSizesAndFlags) {
  recipe("pgo-bolt");
  const Outcome outcome =
      run({}, {{"GITHUB_ACTIONS", "true"}, {"GITHUB_STEP_SUMMARY", write("summary.md", "earlier step\n")}});
  ASSERT_TRUE(passes(outcome));
  const std::string page = rendered();
  EXPECT_THAT(
      page, AllOf(HasSubstr("<h1>bolt against baseline: "), HasSubstr("<circle class=\"round\""), HasSubstr("counted"),
                  HasSubstr("Binary sizes"), HasSubstr("needs relocations to move functions"),
                  HasSubstr("prefers-color-scheme: dark"), Not(HasSubstr("http:")), Not(HasSubstr("https:"))));
  EXPECT_THAT(read_file(path("summary.md")),
              AllOf(testing::StartsWith("earlier step\n## "), HasSubstr("| bolt-train | ran |")));
  EXPECT_THAT(outcome.err,
              testing::ContainsRegex("::group::.2/8. instrumented\n[^:]*: configuring\n[^:]*: building\n::endgroup::"));
  EXPECT_EQ(trim(shell("xmllint --xpath 'count(//testcase[not(failure)])' work/junit.xml")), "9");
  const Json manifest = load_json(path("work/manifest.json"));
  EXPECT_THAT(shell("sha256sum " + outcome.profile("train").string()),
              testing::StartsWith(manifest["stages"].items().at(2)["sha256"].items().at(0).text()));

  ASSERT_EQ(driver({"report", "--work-dir", "work", "-o", "again.html"}).status, 0);
  EXPECT_EQ(between(read_file(path("again.html")), "<h2>Profile of", "</body>"),
            between(read_file(path("work/report.html")), "<h2>Profile of", "</body>"));
}

TEST_F(Reports, AFailedRunHasOneTooAndItsTextStaysText) {
  write_script(
      "fail.sh",
      R"(printf '</pre><script>document.title="ran"</script><img src=x> ``` error:\n\377\001\n::error::forged\n'; exit 3)");
  lean_recipe(
      "pgo", R"({"name": "<b>&", "workloads": {"train": {"name": "<i>|\n::stop-commands::x", "run": ["./fail.sh"]}}})");
  runs_trials_ = true;
  const Outcome outcome = run({}, {{"GITHUB_ACTIONS", "true"}});
  ASSERT_TRUE(stops(outcome, 1, "workload-failed"));
  EXPECT_THAT(rendered(), AllOf(HasSubstr("<h1>Stopped in train: workload-failed"), HasSubstr("&lt;script&gt;"),
                                Not(testing::ContainsRegex("<(script|img|b>|i>)"))));
  EXPECT_EQ(trim(shell("xmllint --xpath 'string(//testcase[@name=\"train\"]/failure/@type)' work/junit.xml")),
            "workload-failed");
  EXPECT_THAT(read_file(path("work/report.md")), AllOf(HasSubstr("\\<i\\>\\|"), HasSubstr("````text")));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("\n::error title=workload-failed in train::"),
                                 Not(testing::ContainsRegex("\n *::(error::|stop)"))));
}

}  // namespace
}  // namespace pgo
