// Each build system with each compiler, and what is particular to GCC or to the compiler wrapper.
#include <unistd.h>

#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class OtherBuilds : public DriverTest {
 protected:
  // In project/, so that the user's tree can be told from the test's own files.
  void set_up_project(const std::string& system, const std::string& compiler, const std::string& builtin,
                      const std::string& more = "{}") {
    shell(fmt::format("mkdir project && mv *.c *.h project && cp {}/tests/projects/build-systems/* project",
                      SOURCE_ROOT));
    if (system != "make") fs::remove(path("project/Makefile"));
    Json changes = json(more);
    changes.member("project").set_all(Json::object({{"source", "project"}, {"system", system}}));
    if (compiler == "gcc") changes.set("toolchain", "gcc");
    changes.member("stages").set_all(Json::object({{"benchmark", {}}, {"baseline", {}}}));
    recipe(builtin, changes.dump());
  }

  // By either compiler's profile.
  uint64_t counted_calls(const fs::path& profile) const {
    if (profile.extension() != ".gccprofile") return calls(profile);
    const std::string count =
        shell("awk '$1 == \"function\" && $5 == \"counted\" { getline; n += $3 } END { print n }' " + profile.string());
    return parse_integer<uint64_t>(trim(count)).value_or(0);
  }
};

using Combination = std::tuple<std::string, std::string>;

class EachCombination : public OtherBuilds, public testing::WithParamInterface<Combination> {};
INSTANTIATE_TEST_SUITE_P(BuildSystems, EachCombination,
                         testing::Values(Combination{"cmake", "gcc"}, Combination{"meson", "clang"},
                                         Combination{"meson", "gcc"}, Combination{"autotools", "clang"},
                                         Combination{"autotools", "gcc"}, Combination{"make", "clang"},
                                         Combination{"make", "gcc"}),
                         [](const auto& each) { return std::get<0>(each.param) + "_" + std::get<1>(each.param); });

TEST_P(EachCombination, GoesThroughPgoAndBoltAndRerunsOnlyWhatChanged) {
  const auto& [system, compiler] = GetParam();
  set_up_project(system, compiler, "pgo-bolt");
  write("project/unbuilt.c", "#include \"app.c\"\n");
  const std::string files = shell("find project | sort");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(counted_calls(outcome.profile("train")), 50000);
  EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
  EXPECT_EQ(shell("find project | sort"), files);
  EXPECT_TRUE(is_bolted(glob_files(path("work/install"), "**/libcore.so").at(0)));
  const std::string answer = shell("cp -a work/install moved && moved/bin/app work 9");
  EXPECT_THAT(shell("ldd moved/bin/app | grep libcore"), HasSubstr("/moved/"));
  EXPECT_EQ(run().with_status("ran"), "");

  const std::string object_times = "find work/stages/instrumented/build -name 'work*.o' -printf '%T@\\n'";
  const std::string before = shell(object_times);
  edit("project/app.c", "\"%u\\n\", work(times)", "\"new %u\\n\", work(times)");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("work/install/bin/app work 9"), "new " + answer);
  EXPECT_EQ(shell(object_times), before);
}

TEST_F(OtherBuilds, MakeIsNotTrustedWithAHeaderAndItsCheckIsAWorkload) {
  set_up_project("make", "clang", "pgo-bolt", R"({"workloads": {"train": {"tests": true}}})");
  // What the user's own build has left must not pass for up to date.
  shell("make -C project");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(counted_calls(outcome.profile("train")), 40000);
  EXPECT_THAT(read_file(outcome.profile("bolt-train")), Not(IsEmpty()));
  append_file(path("project/sample.h"), "#error seen\n");
  EXPECT_TRUE(stops(run({"--until", "instrumented"}), 1, "build-failed", "seen"));
}

TEST_F(OtherBuilds, AProjectWithoutCMakeHasARevisionToo) {
  set_up_project("make", "clang", "pgo");
  const std::string commit = shell(
      "cd project && git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm first "
      "&& "
      "git rev-parse HEAD");
  ASSERT_TRUE(passes(run({"--until", "instrumented"})));
  EXPECT_THAT(read_file(path("work/result.json")), HasSubstr(std::string(trim(commit))));
}

TEST_F(OtherBuilds, AnInstallRuleThatNamesAnotherPlaceWritesNothingThere) {
  set_up_project("make", "clang", "pgo");
  edit("project/Makefile", "$(DESTDIR)$(PREFIX)", path("system").string());
  edit("project/Makefile", "CC = gcc", "CC = /usr/bin/gcc");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_FALSE(fs::exists(path("system")));
  EXPECT_THAT(shell(outcome.binary("install").string() + " work 9"), Not(IsEmpty()));
}

TEST_F(OtherBuilds, ObjectsThatDifferOnlyInTheirEndingHaveTheirOwnCounts) {
  set_up_project("make", "gcc", "pgo", R"({"stages": {"pgo": {"lto": "off"}, "install": null}})");
  edit("project/Makefile", "libcore.so: work.o\n", "libcore.so: work.os work.o\n");
  append_file(path("project/Makefile"), "work.os: work.c\n\t$(CC) $(CFLAGS) -fPIC -c $< -o $@\n");
  edit("project/Makefile", "work.o: CFLAGS += -fPIC", "work.o: CFLAGS += -fPIC -Dcounted=other");
  const std::string hot_functions = "llvm-objdump -t work.os | grep -w counted | grep -c text.hot";
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(counted_calls(outcome.profile("train")), 50000);
  EXPECT_EQ(shell("cd work/stages/pgo/build && " + hot_functions), "1\n");
  ASSERT_EQ(driver({"export", "--work-dir", "work", "-o", "project/pgo"}).status, 0);
  EXPECT_EQ(shell("cd project && sh pgo/with-profile make -s work.os > /dev/null && " + hot_functions), "1\n");
}

TEST_F(OtherBuilds, GccKeepsTheCountsOfThreadsForksAndServers) {
  set_up_project("cmake", "gcc", "pgo", R"({"workloads": {"train": [
      {"run": ["${binary}", "threads", "100000"]}, {"run": ["${binary}", "children", "1000"], "weight": 2},
      {"run": ["env", "-i", "${binary}", "_exit", "7"]},
      {"serve": ["${binary}", "serve", "0", "${scratch}/port"], "ready": {"log": "listening"},
       "client": ["${binary}", "ask", "30000", "${scratch}/port"]}]}})");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(counted_calls(outcome.profile("train")), 400000 + (2 * 4000) + 7 + 30000);
}

TEST_F(OtherBuilds, GccKeepsTheCountsOfAProcessThatCanOpenNoFile) {
  // As under Landlock, which not every kernel has.
  append_file(path("app.c"), R"(
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
__attribute__((constructor)) static void enter_sandbox(void) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_openat, 0, 1),
                                BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EACCES), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules})) abort();
})");
  lean_recipe("pgo", R"({"toolchain": "gcc", "workloads": {"train": {"run": ["${binary}", "children", "20000"]}}})");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(counted_calls(outcome.profile("train")), 80000);
}

TEST_F(OtherBuilds, AnInstallThatCompilesAgainWorksAfterARerun) {
  set_up_project("make", "gcc", "pgo");
  // As Automake's rules do.
  append_file(path("project/Makefile"),
              "work.o: work.c stamp\n\t$(CC) $(CFLAGS) -MD -MF work.Tpo -c $< && mv -f work.Tpo work.Po\n"
              "stamp:\n\ttouch $@\n");
  ASSERT_TRUE(passes(run()));
  edit("project/app.c", "\"%u\\n\", work(times)", "\"new %u\\n\", work(times)");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(shell("work/install/bin/app work 9"), HasSubstr("new "));
}

TEST_F(OtherBuilds, ASourceThatIsOnlyTouchedDuringTheBuildHasNotChanged) {
  set_up_project("make", "gcc", "pgo", R"({"writable": ["project"]})");
  append_file(path("project/Makefile"),
              fmt::format("app: touched.c\ntouched.c:\n\ttouch {}\n", path("project/work.c").string()));
  ASSERT_TRUE(passes(run({"--until", "instrumented"})));
  EXPECT_EQ(run({"--until", "instrumented"}).with_status("ran"), "");
}

TEST_F(OtherBuilds, AProjectsOwnCoverageBuildCountsNoValues) {
  set_up_project("make", "gcc", "pgo");
  append_file(path("project/Makefile"), "covered.o: work.c\n\t$(CC) -O2 --coverage -c $< -o $@\napp: covered.o\n");
  ASSERT_TRUE(passes(run({"--until", "pgo"})));
  EXPECT_THAT(shell("readelf -sW work/stages/pgo/build/covered.o"),
              AllOf(HasSubstr("__gcov_merge_add"), Not(HasSubstr("__gcov_merge_topn"))));
}

TEST_F(OtherBuilds, ADaemonsUmaskCostsNoCounts) {
  write("app.c", "#include <sys/stat.h>\n#include \"sample.h\"\nint main(void) { umask(0177); work(30000); }\n");
  lean_recipe("pgo-bolt");
  // Root would not notice a directory that cannot be entered.
  const Strings as_a_user =
      geteuid() == 0 ? Strings{"setpriv", "--bounding-set=-dac_override,-dac_read_search"} : Strings{};
  for (const char* toolchain : {"gcc", "22"}) {
    toolchain_ = toolchain;
    const Outcome outcome = execute(concatenated({as_a_user, {driver_program()}, run_arguments()}));
    ASSERT_TRUE(passes(outcome));
    EXPECT_EQ(counted_calls(outcome.profile("train")), 30000);
  }
}

TEST_F(OtherBuilds, AGccProfileFitsAnEditedCheckoutElsewhereAndCanBeExported) {
  set_up_project("cmake", "gcc", "pgo", R"({"stages": {"pgo": {"lto": "off"}, "install": null}})");
  const auto is_counted = [&](const fs::path& build) {
    // GCC puts what the profile calls hot into a section of its own.
    return shell(fmt::format(
               "llvm-objdump -t {}/CMakeFiles/core.dir/work.c.o | grep -w -e mix -e counted | grep -c text.hot || true",
               build.string())) == "2\n";
  };
  ASSERT_TRUE(passes(run({"--reuse-profiles", "store"})));
  ASSERT_EQ(driver({"export", "--work-dir", "work", "-o", "project/pgo"}).status, 0);
  shell(
      "rm -r work && mv project other && cmake -S other -B plain -DCMAKE_BUILD_TYPE=Release "
      "-DCMAKE_PROJECT_INCLUDE=$PWD/other/pgo/pgo.cmake && cmake --build plain");
  EXPECT_TRUE(is_counted("plain"));

  // A new first function shifts the numbers of all others.
  edit("other/work.c", "#include \"sample.h\"", "#include \"sample.h\"\nint added(int n) { return n + 1; }");
  edit("recipe.json", "\"source\": \"project\"", "\"source\": \"other\"");
  const Outcome outcome = run({"--reuse-profiles", "store"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_TRUE(outcome.stage("train")["metrics"]["reused"].boolean());
  EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
  EXPECT_TRUE(is_counted("work/stages/pgo/build"));
}

TEST_F(OtherBuilds, GccsOwnFilesCanBeCheckedAndImported) {
  shell("gcc -O3 -DNDEBUG -fprofile-generate -c *.c && gcc -fprofile-generate *.o -o by-hand && ./by-hand work 50000");
  EXPECT_EQ(driver({"check", "work.gcda", "--json"}).json["kind"].text(), "gcc");
  lean_recipe("pgo", R"({"toolchain": "gcc", "stages": {"train": {"kind": "import", "files": ["*.gcda"]}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
  edit("recipe.json", "\"toolchain\": \"gcc\"", "\"toolchain\": 22");
  EXPECT_TRUE(stops(run(), 4, "wrong-profile-kind", "clang cannot use"));
}

TEST_F(OtherBuilds, InitAndExportKnowMake) {
  set_up_project("make", "gcc", "pgo");
  shell("cd project && rm CMakeLists.txt meson.build configure.ac");
  ASSERT_EQ(driver({"init", "project", "--toolchain", "gcc", "--extends", "pgo", "--train", "work 50000", "--test",
                    "work 9999"})
                .status,
            0);
  ASSERT_TRUE(passes(driver({"run", "project/pgo.json", "--json", "--budget", "0"})));
  ASSERT_EQ(driver({"export", "-o", "project/pgo"}).status, 0);
  EXPECT_THAT(
      shell("cd project && make work.o CFLAGS=\"-O2 -fPIC $(sh pgo/flags.sh compile)\" && llvm-objdump -h work.o"),
      HasSubstr("text.hot"));
}

TEST_F(OtherBuilds, ACheckoutWhoseScriptWritesConfigureAcIsKnown) {
  set_up_project("autotools", "gcc", "pgo");
  shell("cd project && rm CMakeLists.txt meson.build && mv configure.ac configure.template");
  write_script("project/autogen.sh", "cp configure.template configure.ac && autoreconf -i");
  const Outcome outcome = driver({"init", "project", "--target", "app", "--train", "work 50000"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(read_file(path("project/pgo.json")), HasSubstr(R"("system": "autotools")"));
}

TEST_F(OtherBuilds, InitWritesAServersWorkloads) {
  const std::string port = std::to_string(free_port());
  ASSERT_EQ(driver({"init", "--target", "app", "--extends", "pgo", "--serve", "serve " + port + " port plain", "--port",
                    port, "--client", "\"$PGO_BINARY\" ask 30000 port"})
                .status,
            0);
  const Outcome outcome = driver({"run", "pgo.json", "--json", "--until", "train"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(calls(outcome.profile("train")), 30000);
}

TEST_F(OtherBuilds, InitSaysHowToGetPastAWarningThatFailsTheOwnBuild) {
  write("strict/Makefile", "override CFLAGS += -Wall -Werror\napp: app.o\n");
  write("strict/app.c", "int main(void) { int unused; }");
  const Strings init{"init", "strict", "--train", "x"};
  EXPECT_THAT(driver(init).err, HasSubstr("Add -Wno-error=unused-variable to CFLAGS"));
  EXPECT_EQ(driver(init, {{"CFLAGS", "-Wno-error=unused-variable"}}).status, 0);
}

TEST_F(OtherBuilds, PlanRefusesWhatACombinationCannotDo) {
  set_up_project("meson", "gcc", "cspgo-bolt", R"({"project": {"preset": "release"}})");
  EXPECT_THAT(text_of(driver({"plan", "recipe.json", "--json"}).findings()),
              HasSubstr("\"preset\" does not go with meson"));
  edit("recipe.json", "\"release\"", "null");
  EXPECT_TRUE(stops(driver({"plan", "recipe.json", "--json"}), 2, "invalid-recipe", "GCC has no context-sensitive"));
}

}  // namespace
}  // namespace pgo
