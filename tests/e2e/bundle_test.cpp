// Bundles, git sources, and the recipes that show known incidents.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

constexpr const char* commit = "git -c user.name=test -c user.email=test@example.invalid commit -q";

class Bundles : public DriverTest {
 protected:
  // Runs in first/, bundles the run, and deletes all that it used.
  Outcome run_and_bundle(const std::string& run_options, const std::string& bundle_options = "",
                         const Environment& env = {}) const {
    shell("mkdir -p first && mv *.* first");
    const auto in_first = [&](const std::string& text) {
      return execute({"sh", "-c", fmt::format("cd first && {} {}", driver_program().string(), text)}, env);
    };
    Outcome outcome = in_first(fmt::format("run {} --llvm {} --json", run_options, toolchain_));
    if (outcome.status == 0)
      shell(fmt::format("llvm-objcopy -O binary -j .text '{}' code",
                        outcome.json["stages"].items().back()["binaries"]["app"].text()));
    bundling_ = in_first("bundle -o ../report.tar.gz " + bundle_options);
    EXPECT_EQ(bundling_.status, 0) << bundling_.err;
    shell("rm -rf first data");
    return outcome;
  }
  Outcome replay(const std::string& command = "run", const Strings& more = {}) const {
    Strings arguments{command, "report.tar.gz", "--json"};
    append(arguments, more);
    return driver(arguments);
  }

  mutable Outcome bundling_;
};

TEST_F(Bundles, AFailureComesBackWithTheFirstMachinesFilesGone) {
  write("data/amount", "5000");
  write_script("data/start.sh", "cat \"$1\"");
  lean_recipe("pgo", fmt::format(R"({{"workloads": {{"train": {{"run": ["../data/start.sh", "{}"]}}}}}})",
                                 path("data/amount").string()));
  ASSERT_TRUE(stops(run_and_bundle("recipe.json"), 4, "empty-profile"));
  EXPECT_THAT(bundling_.err, AllOf(HasSubstr("first/app.c"), HasSubstr("data/start.sh"), HasSubstr("data/amount")));
  EXPECT_THAT(bundling_.out, AllOf(HasSubstr("**error empty-profile** in train"), HasSubstr("| LLVM | 22.")));

  const Outcome again = replay("run", {"--llvm", "19"});
  EXPECT_TRUE(stops(again, 4, "empty-profile"));
  EXPECT_THAT(again.err, HasSubstr("Reproduced: the same finding came back, empty-profile in train"));
  EXPECT_THAT(again.json["replay"]["differences"].keys(), ElementsAre("LLVM"));
}

TEST_F(Bundles, WithItsProfilesAGoodRunGivesTheSameCode) {
  append_file(path("app.c"), "const char* where(void) { return __FILE__; }\n");
  // Each training differs, so only the bundle's own profiles can give the same code.
  write("short.json", R"({"version": 1, "extends": "pgo-bolt", "stages": {"benchmark": null}})");
  const Outcome first =
      run_and_bundle(R"(short.json --set TARGET=app --set 'TRAIN="$PGO_BINARY" work 50$$')", "--profiles");
  ASSERT_TRUE(passes(first));
  const Outcome again = replay();
  ASSERT_TRUE(passes(again));
  EXPECT_EQ(again.with_status("ran"), "baseline pgo bolt install");
  EXPECT_EQ(again.profile("train").filename(), first.profile("train").filename());
  shell(fmt::format("test -s code && llvm-objcopy -O binary -j .text '{}' - | cmp - code",
                    again.binary("install").string()));
}

TEST_F(Bundles, HoldNothingFromTheEnvironment) {
  write(".env", "secret-in-a-file");
  lean_recipe(
      "pgo",
      R"({"params": {"ACCOUNT": {"env": "MY_ACCOUNT"}, "MY_PASSWORD": {}}, "workloads": {"train": {"shell": "env; test -n \"$PGO_PARAM_ACCOUNT\" && exit 9"}}})");
  shell("mkdir first && mv .env first");
  run_and_bundle(
      "recipe.json --set MY_PASSWORD=secret-word", "",
      {{"MY_ACCOUNT", "secret-account"}, {"API_TOKEN", "secret-token-value"}, {"UNRELATED", "secret-nobody-named"}});
  EXPECT_THAT(shell("tar xOzf report.tar.gz") + bundling_.out, Not(HasSubstr("secret-")));
  EXPECT_THAT(bundling_.err, HasSubstr("left out: ACCOUNT"));
  EXPECT_TRUE(stops(replay("run", {"--set", "ACCOUNT=mine"}), 1, "workload-failed", "status 9"));
}

TEST_F(Bundles, WhatMayBeSecretGoesInOnlyOnRequestAndEveryCompressionOpens) {
  shell(
      "mkdir project && mv *.* project && echo leak-link > outside && cd project && ln -s ../outside linked.ini && "
      "echo leak-hidden > .rc");
  write("project/pgo.json", R"({"version": 1, "params": {"A": {"default": "usual"}, "B": {"public": true}},
      "project": {"targets": ["app"]}, "stages": {"build": {"kind": "build"},
      "own": {"kind": "command", "run": ["true", "${A}", "${B}", ".rc", "linked.ini"]}}})");
  const auto in_project = [&](const std::string& text) {
    return shell(fmt::format("cd project && {} {}", driver_program().string(), text));
  };
  const auto leaks = [&](const std::string& file) {
    return shell("tar xOf " + file + " | grep -ao 'leak-[a-z]*' | sort -u | xargs");
  };
  in_project("run pgo.json --set A=leak-param --set B=leak-public");
  in_project("bundle -o ../report.tar.xz");
  EXPECT_EQ(leaks("report.tar.xz"), "leak-public\n");
  EXPECT_TRUE(stops(driver({"run", "report.tar.xz", "--json"}), 2, "invalid-recipe", "--set A="));
  in_project("bundle -o ../all.tar --include A --include .rc --include linked.ini");
  EXPECT_EQ(leaks("all.tar"), "leak-hidden leak-link leak-param leak-public\n");
  in_project("bundle -o ../all.tar.zst --include A");
  EXPECT_EQ(driver({"plan", "all.tar.zst"}).status, 0);
}

TEST_F(Bundles, PlanShowsEveryCommandAndRunsNone) {
  write_script("tools.d/bin/clang", fmt::format("touch {}\necho 22.0.0", path("ran").string()));
  write(
      "recipe.json",
      R"({"version": 1, "toolchain": "tools.d", "project": {"targets": ["app"], "launcher": ["env", "A=1"]}, "stages": {
      "build": {"kind": "build"}, "own": {"kind": "command", "shell": "touch ran; exit 1", "env": {"LD_PRELOAD": ""}}}})");
  run_and_bundle("recipe.json");
  fs::remove(path("ran"));
  const Outcome plan = driver({"plan", "report.tar.gz"});
  EXPECT_EQ(plan.status, 0) << plan.err;
  EXPECT_THAT(plan.out, AllOf(HasSubstr("touch ran; exit 1"), HasSubstr("LD_PRELOAD"), HasSubstr("launcher: env A=1")));
  shell(
      "mkdir x && tar xzf report.tar.gz -C x && sed -i 's/\"LLVM\": \"22/\"LLVM\": \"7/' x/bundle/bundle.json && tar "
      "czf report.tar.gz -C x bundle");
  EXPECT_EQ(replay("plan").status, 0);
  EXPECT_FALSE(fs::exists(path("ran")) || fs::exists(path("pgo-work")));
}

TEST_F(Bundles, ArchivesThatReachOutsideOrAreTooLargeAreRefused) {
  const auto refused = [&](const std::string& making, const std::string& why) {
    shell("rm -rf x; mkdir -p x/bundle; cd x; " + making);
    return stops(replay("plan"), 2, "invalid-recipe", why);
  };
  EXPECT_TRUE(refused("echo > f; tar czPf ../report.tar.gz --transform 's|^|../|' f", "leaves the archive"));
  EXPECT_TRUE(refused("echo > f; tar czPf ../report.tar.gz \"$PWD/f\"", "leaves the archive"));
  EXPECT_TRUE(refused("ln -s ../../.. bundle/files; tar czf ../report.tar.gz bundle", "leads out"));
  EXPECT_TRUE(refused("ln -s . bundle/a; ln -s a/a/../../.. bundle/b; tar czf ../report.tar.gz bundle", "leads out"));
  EXPECT_TRUE(refused("truncate -s 3G bundle/huge; tar cSzf ../report.tar.gz bundle", "more than 2.0 GiB"));
  EXPECT_TRUE(
      refused("head -c 99999 /dev/urandom > bundle/a; tar cz bundle | head -c 70000 > ../report.tar.gz", "damaged"));
}

TEST_F(Bundles, ALargeRepositoryTravelsAsItsRevisionAndAPatch) {
  lean_recipe("pgo");
  shell(
      fmt::format("mkdir origin && mv *.* origin && cd origin && truncate -s 40M ballast && git init -q && git add . "
                  "&& {0} -m one && cd ..\n"
                  "git clone -q origin first && cd first && echo '#include \"new.h\"' >> work.c && {0} -am unpushed\n"
                  "echo '#define FROM_NEW_FILE' > new.h && printf '#ifdef FROM_NEW_FILE\\n#error local "
                  "change\\n#endif\\n' >> work.c; touch ../a.txt",
                  commit));
  ASSERT_TRUE(stops(run_and_bundle("recipe.json"), 1, "build-failed", "local change"));
  EXPECT_THAT(shell("tar tzf report.tar.gz"), AllOf(HasSubstr(".patch"), Not(HasSubstr("ballast"))));
  EXPECT_THAT(driver({"plan", "report.tar.gz"}).out, HasSubstr("fetches with git"));
  EXPECT_TRUE(stops(replay(), 1, "build-failed", "local change"));
}

TEST_F(Bundles, APatchHoldsNoSecretOfTheRecipe) {
  lean_recipe("pgo", R"({"params": {"PUSHED": {"public": false, "default": "secret-one"}}})");
  shell(
      fmt::format("mkdir origin && mv *.* origin && cd origin && truncate -s 40M ballast && git init -q && git add . "
                  "&& {} -m one && git clone -q . ../first && touch ../a.txt",
                  commit));
  edit("first/recipe.json", R"("secret-one")",
       "\"secret-one\"\n}, \"LOCAL\": {\"public\": false, \"default\": \"secret-two\"");
  for (const char* file : {"first/app.c", "first/work.c"}) append_file(path(file), "#include <limits.h>\n");
  ASSERT_TRUE(passes(run_and_bundle("recipe.json")));
  EXPECT_THAT(bundling_.err, HasSubstr("local changes to recipe.json are left out"));
  EXPECT_THAT(shell("tar xOzf report.tar.gz"),
              AllOf(HasSubstr("+++ b/app.c"), HasSubstr("+++ b/work.c"), Not(HasSubstr("secret-"))));
  EXPECT_TRUE(passes(replay("run", {"--set", "PUSHED=a", "--set", "LOCAL=b"})));
}

TEST_F(Bundles, ASourceCanBeAGitRevision) {
  const std::string first(
      trim(shell(fmt::format("mkdir -p repo/sub && mv *.* repo/sub && cd repo && git init -q && git add . && {0} -m "
                             "one && git rev-parse HEAD\n"
                             "echo mistake >> sub/work.c && {0} -am two",
                             commit))));
  const auto at = [&](const std::string& revision) {
    lean_recipe("pgo",
                fmt::format(R"({{"project": {{"source": {{"git": "file://{}", "rev": "{}", "subdir": "sub"}}}}}})",
                            path("repo").string(), revision));
    return run();
  };
  const Outcome outcome = at(first);
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.json["sources"].items().at(0)["revision"].text(), first);
  EXPECT_EQ(run().with_status("ran"), "");
  EXPECT_TRUE(passes(at(first.substr(0, 8))));
  EXPECT_TRUE(stops(at("HEAD"), 1, "build-failed", "mistake"));
  EXPECT_TRUE(stops(at("no-such-tag"), 2, "missing-input", "no-such-tag"));
}

// tests/stored holds what the first release wrote. It must open in every later one.
TEST_F(Bundles, OneOfFormat1IsReplayed) {
  const Outcome outcome = driver({"run", fs::path(SOURCE_ROOT) / "tests/stored/bundle-1.tar.gz", "--json"});
  // Its program leaves through _exit, which lost the counts in that release.
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.with_status("ran"), "instrumented train pgo");
  EXPECT_THAT(outcome.err,
              HasSubstr("the bundle's run ended with empty-profile in train, and this one with no finding"));
}

TEST_F(Bundles, EachIncidentEndsInItsFinding) {
  const Paths recipes = glob_files(SOURCE_ROOT, "recipes/reports/*.json");
  EXPECT_GE(recipes.size(), 5);
  for (const auto& file : recipes) {
    const Outcome outcome = driver({"run", file, "--json"});
    const std::string ending(between(read_file(file), "// Ends in: ", "\n"));
    EXPECT_EQ(outcome.status == 0, ending == "success") << file << outcome.err;
    EXPECT_TRUE(outcome.status == 0 || stops(outcome, outcome.status, ending)) << file << outcome.err;
  }
}

}  // namespace
}  // namespace pgo
