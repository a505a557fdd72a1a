// Whole recipes, from the command line to the installed program.
#include "driver/util/hash.hpp"
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

using Pipelines = OnEachLlvm;
RUN_ON_EACH_LLVM(Pipelines);
using Runs = DriverTest;

std::map<fs::path, std::string> snapshot(const fs::path& directory) {
  std::map<fs::path, std::string> contents;
  for (const auto& entry : fs::recursive_directory_iterator(directory))
    contents[entry] = is_file(entry) ? hash_file(entry) : "";
  return contents;
}

TEST_P(Pipelines, PgoBoltWorksInOddPathsAndLeavesTheSourceAlone) {
  recipe("pgo-bolt");
  const fs::path source = path("mes sourcés, (v1)");
  shell("mkdir 'mes sourcés, (v1)' && mv *.c *.h *.txt *.json 'mes sourcés, (v1)'");
  const auto before = snapshot(source);
  const fs::path work = path("l'été wörk");
  const Outcome outcome = driver({"run", source / "recipe.json", "--json", "--work-dir", work, "--llvm", toolchain_});

  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.with_status("ran"), "baseline instrumented train pgo bolt-train bolt benchmark install");
  EXPECT_EQ(snapshot(source), before);
  EXPECT_EQ(calls(outcome.profile("train")), 50000);
  EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
  EXPECT_EQ(outcome.stage("bolt")["metrics"].number_at("stale"), 0);
  EXPECT_FALSE(is_bolted(outcome.binary("pgo")));
  EXPECT_EQ(outcome.binary("install"), work / "install/bin/app");
  EXPECT_TRUE(is_bolted(outcome.binary("install")));
  EXPECT_EQ(execute({outcome.binary("install"), "work", "9"}).out,
            execute({outcome.binary("baseline"), "work", "9"}).out);
  const Json& speed = outcome.stage("benchmark")["metrics"]["bolt"];
  EXPECT_LT(speed["low"].number(), speed["speedup"].number());
  EXPECT_LT(speed["speedup"].number(), speed["high"].number());
  EXPECT_EQ(load_json(work / "result.json").dump(), outcome.json.dump());
  EXPECT_THAT(outcome.json["toolchains"].items().at(0)["version"].text(), testing::StartsWith(std::to_string(llvm_)));
  EXPECT_THAT(outcome.err, Not(HasSubstr("\x1b")));
}

TEST_P(Pipelines, ContextSensitiveProfileHoldsBothSetsOfCounts) {
  lean_recipe("cspgo-bolt", R"({"workloads": {"train": {"run": ["${binary}", "threads", "500000"]}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  const std::string show =
      fmt::format("llvm-profdata show --counts --function=counted '{}'", outcome.profile("cs-train").string());
  EXPECT_THAT(shell(show), HasSubstr("[2000000]"));
  EXPECT_THAT(shell(show + " --showcs"), HasSubstr("[2000000]"));
  EXPECT_THAT(
      shell(fmt::format("llvm-profdata show --showcs --all-functions '{}'", outcome.profile("cs-train").string())),
      AllOf(HasSubstr(path("app.c;").string()), Not(HasSubstr(" app.c;"))));
  EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
  EXPECT_THAT(read_file(path("work/stages/pgo/logs/build.log")), Not(HasSubstr("warning")));
}

TEST_P(Pipelines, ContextSensitiveTrainingCanBeContinuous) {
  lean_recipe("cspgo-bolt", R"({"stages": {"cs-train": {"continuous": true, "workload": "abrupt"}},
                                "workloads": {"abrupt": {"run": ["${binary}", "_exit", "40000"]}}})");
  const Outcome outcome = run({"--until", "pgo"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(shell(fmt::format("llvm-profdata show --showcs --counts --function=counted '{}'",
                                outcome.profile("cs-train").string())),
              HasSubstr("[40000]"));
  EXPECT_THAT(read_file(path("work/stages/pgo/logs/build.log")), Not(HasSubstr("warning")));
}

TEST_P(Pipelines, FrontEndInstrumentation) {
  lean_recipe("pgo", R"({"stages": {"instrumented": {"instrument": "frontend"}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.stage("train")["metrics"]["kind"].text(), "frontend");
  EXPECT_EQ(calls(outcome.profile("train")), 50000);
  EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
}

TEST_F(Runs, FirstTryNeedsNoFileAndWarnsThatTheBenchmarkFlatters) {
  const Outcome outcome =
      driver({"run", "bolt", "--set", "TARGET=app", "--set", "TRAIN=\"$PGO_BINARY\" work 50000", "--json"});
  ASSERT_TRUE(passes(outcome, {"benchmark-on-training", "short-workload"}));
  EXPECT_EQ(outcome.with_status("ran"), "baseline bolt-train bolt benchmark install");
  EXPECT_TRUE(is_bolted(path("pgo-work/bolt/install/bin/app")));
  EXPECT_THAT(driver({"status"}).out, AllOf(HasSubstr("bolt-train"), HasSubstr("Done in")));
  EXPECT_EQ(driver({"clean"}).status, 0);
  EXPECT_FALSE(fs::exists(path("pgo-work")));
}

TEST_F(Runs, OnlyWhatAChangeReachesRunsAgain) {
  write("amount.txt", "50000");
  recipe("pgo-bolt", R"({"workloads": {"train": {"shell": "\"$PGO_BINARY\" stdin 0 < amount.txt"}}})");
  ASSERT_TRUE(passes(run()));
  const Outcome again = run();
  EXPECT_EQ(again.with_status("ran"), "");
  EXPECT_THAT(again.err, Not(HasSubstr("rehears")));

  write("amount.txt", "30");
  const Outcome plan = driver({"plan", "recipe.json", "--work-dir", "work", "--json"});
  EXPECT_EQ(plan.stage("instrumented")["action"].text(), "cached");
  EXPECT_EQ(plan.stage("train")["reason"].text(), "amount.txt changed");
  EXPECT_EQ(plan.stage("pgo")["action"].text(), "maybe");

  write("amount.txt", "80000");
  const Outcome retrained = run();
  EXPECT_EQ(retrained.with_status("cached"), "baseline instrumented");
  EXPECT_EQ(calls(retrained.profile("train")), 80000);
  EXPECT_THAT(read_file(path("work/stages/pgo/logs/build.log")), HasSubstr("work.c.o"));

  edit("work.c", "n / 7", "n / 7 + 1");
  EXPECT_EQ(run().with_status("cached"), "");

  // The binaries come out the same, so nothing after the builds is repeated.
  append_file(path("work.c"), "// a comment\n");
  EXPECT_EQ(run().with_status("ran"), "baseline instrumented pgo");

  EXPECT_EQ(run({"--redo", "train"}).with_status("ran"), "train");
  const Outcome partial = run({"--until", "train"});
  EXPECT_EQ(partial.with_status("skipped"), "pgo bolt-train bolt benchmark install");
}

TEST_F(Runs, DamagedResultsAreMadeAgain) {
  lean_recipe("pgo");
  const Outcome first = run();
  ASSERT_TRUE(passes(first));
  const std::string good = hash_file(first.binary("pgo"));
  fs::resize_file(first.profile("train"), 100);
  fs::copy_file(first.binary("instrumented"), first.binary("pgo"), fs::copy_options::overwrite_existing);
  write("work/stages/instrumented/record.json", R"({"version": 1, "bui)");
  const Outcome second = run();
  ASSERT_TRUE(passes(second));
  EXPECT_EQ(second.with_status("ran"), "instrumented train pgo");
  EXPECT_EQ(hash_file(second.binary("pgo")), good);
}

TEST_F(Runs, AChangedConfigurationGetsAFreshDirectory) {
  add_to_project("if(LOUD)\n  target_compile_definitions(app PRIVATE IS_LOUD)\nendif()");
  lean_recipe("pgo", R"({"project": {"defines": {"LOUD": true}}})");
  ASSERT_TRUE(passes(run({"--until", "instrumented"})));
  const fs::path commands = path("work/stages/instrumented/build/compile_commands.json");
  EXPECT_THAT(read_file(commands), HasSubstr("IS_LOUD"));
  lean_recipe("pgo");
  ASSERT_TRUE(passes(run({"--until", "instrumented"}, {{"CFLAGS", "-DFROM_THE_SHELL"}})));
  EXPECT_THAT(read_file(commands), AllOf(Not(HasSubstr("IS_LOUD")), HasSubstr("FROM_THE_SHELL"), HasSubstr("-O3")));
}

TEST_F(Runs, CommandsScriptMakesTheSameBinary) {
  lean_recipe("pgo");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  const std::string expected = hash_file(outcome.binary("pgo"));
  shell("rm -r work/stages/*/build work/stages/train/*.profdata && sh work/commands.sh");
  EXPECT_EQ(hash_file(outcome.binary("pgo")), expected);
}

TEST_F(Runs, CommandsScriptReplaysBoltAndSampling) {
  for (const char* builtin : {"pgo-bolt", "autofdo"}) {
    recipe(builtin, R"({"stages": {"train": {"budget": 1, "gates": {"min_samples": false}}},
                        "workloads": {"train": {"run": ["${binary}", "work", "20000000"]}}})");
    const Outcome outcome = run();
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const std::string expected = execute({outcome.binary("install"), "work", "9"}).out;
    shell("rm -r work/install/bin && sh work/commands.sh");
    EXPECT_EQ(execute({outcome.binary("install"), "work", "9"}).out, expected) << builtin;
    EXPECT_EQ(is_bolted(outcome.binary("install")), contains(builtin, "bolt"));
  }
}

TEST_F(Runs, CommandAndTestStages) {
  write("seed.txt", "40000");
  lean_recipe("pgo", R"({
    "workloads": {"train": {"run": ["${binary}", "stdin", "0"], "stdin": "corpus.txt"}},
    "stages": {"corpus": {"kind": "command", "run": ["cp", "seed.txt", "corpus.txt"], "outputs": ["corpus.txt"]},
               "train": {"after": ["corpus"]},
               "check": {"kind": "test", "of": "pgo", "workload": "test"},
               "keep": {"kind": "command", "run": ["cp", "${train.profile}", "kept"], "outputs": ["kept"]}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(calls(path("kept")), 40000);
  EXPECT_EQ(run().with_status("ran"), "");
  fs::remove(path("kept"));
  EXPECT_EQ(run().with_status("ran"), "keep");
  write("seed.txt", "41000");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(calls(path("kept")), 41000);

  edit("base.json", "\"work\",\n    \"70000\"", "\"status7\", \"1\"");
  EXPECT_TRUE(stops(run(), 1, "workload-failed", "exited with status 7"));
}

TEST_F(Runs, ABuildFailureShowsTheErrorAndTheNextRunGoesOn) {
  lean_recipe("pgo");
  edit("work.c", "unsigned sum = 1;", "unsigned sum = oops;");
  const Outcome failed = run();
  EXPECT_TRUE(stops(failed, 1, "build-failed", "undeclared identifier 'oops'"));
  EXPECT_EQ(failed.with_status("failed"), "instrumented");
  EXPECT_THAT(failed.err, AllOf(HasSubstr("command: "), HasSubstr("log: work/stages/instrumented/logs/build.log")));
  edit("work.c", "oops", "1");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(read_file(path("work/stages/instrumented/logs/build.log")), Not(HasSubstr("app.c.o")));
}

TEST_F(Runs, MistakesInNamesAreFoundBeforeAnythingIsCompiled) {
  recipe("pgo", R"({"project": {"targets": ["ap"]}})");
  EXPECT_TRUE(stops(run(), 2, "invalid-recipe", "Did you mean \"app\"?"));
  recipe("pgo", R"({"workloads": {"train": {"run": ["${binary:tool}"]}}})");
  EXPECT_TRUE(stops(run(), 2, "invalid-recipe", "\"tool\""));
  add_to_project("add_executable(other app.c work.c server.c)");
  recipe("pgo", R"({"project": {"targets": ["app", "other"]}})");
  EXPECT_TRUE(stops(run(), 2, "invalid-recipe", "could mean any of: app, other"));
  EXPECT_THAT(glob_files(path("work/stages"), "*/build/CMakeFiles/app.dir/*.o"), IsEmpty());
}

TEST_F(Runs, BadRecipesAndCommandLinesGiveJsonAndTouchNothing) {
  recipe("pgo", R"({"stages": {"pgo": {"ltto": "thin", "profile": "trian"}}})");
  const Outcome outcome = run();
  EXPECT_TRUE(stops(outcome, 2, "invalid-recipe", "Did you mean \"lto\"?"));
  EXPECT_EQ(outcome.findings().size(), 2);
  recipe("pgo", R"({"workloads": {"test": {"run": ["./absent.sh"]}}})");
  EXPECT_TRUE(stops(run(), 2, "missing-input", "absent.sh does not exist"));
  EXPECT_TRUE(stops(run({"--until", "nowhere"}), 2, "invalid-usage", "no such stage"));
  EXPECT_TRUE(stops(run({"--frobnicate"}), 2, "invalid-usage", "--frobnicate"));
  EXPECT_FALSE(fs::exists(path("work")));
  EXPECT_THAT(driver({"--version"}).out, testing::MatchesRegex("pgo-driver [0-9.]+\n"));
  EXPECT_THAT(driver({"run", "--help"}).out, HasSubstr("--work-dir"));
}

TEST_F(Runs, PlanShowsFlagsWithReasonsAndRunsNothing) {
  recipe("pgo-bolt", R"({"stages": {"first": {"kind": "command", "shell": "touch ran"}}})");
  const Outcome text = driver({"plan", "recipe.json"});
  EXPECT_EQ(text.status, 0);
  EXPECT_THAT(text.out, testing::ContainsRegex("-Wl,-q +# bolt-train needs relocations"));
  const Outcome plan = driver({"plan", "recipe.json", "--format", "json"});
  EXPECT_THAT(plan.stage("baseline")["flags"].dump(), Not(HasSubstr("-Wl,-q")));
  EXPECT_THAT(plan.stage("pgo")["flags"].dump(), AllOf(HasSubstr("-Wl,-q"), HasSubstr("-flto=thin")));
  EXPECT_THAT(driver({"plan", "recipe.json", "--format", "dot"}).out, HasSubstr(R"("train" -> "pgo";)"));
  EXPECT_FALSE(fs::exists(path("ran")));
  EXPECT_FALSE(fs::exists(path("pgo-work")));
}

}  // namespace
}  // namespace pgo
