// Kills, full disks, second runs, and files that are not the driver's.
#include <csignal>

#include "driver/util/clock.hpp"
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Resume : public DriverTest {
 protected:
  // `pause TEXT` hangs, ignoring SIGTERM and with a daemon at its side, if TEXT is a path in the stage named in `hold`.
  // That file lies outside the project, where the driver does not take it for an input.
  void SetUp() override {
    DriverTest::SetUp();
    write_file(control_.path() / "hold", "none");
    write_script("pause", fmt::format(R"sh(cd '{0}'
case "$*" in *'{0}'/work/stages/"$(cat '{1}/hold')"/*)
  trap '' TERM
  setsid sleep 300 &
  touch '{1}/reached'
  sleep 300
esac)sh",
                                      path().string(), control_.path().string()));
  }

  std::unique_ptr<Process> start_and_hold(const std::string& stage) {
    write_file(control_.path() / "hold", stage);
    fs::remove(control_.path() / "reached");
    Strings argv = run_arguments();
    argv.insert(argv.begin(), driver_program());
    auto process = std::make_unique<Process>(Command{argv, {}, path(), {}, path("out.json")}, path("log"));
    while (!is_file(control_.path() / "reached") && !process->exited()) Process::wait({process.get()}, 0.02);
    EXPECT_FALSE(process->exited()) << stage << "\n" << read_file(path("log"));
    write_file(control_.path() / "hold", "none");
    return process;
  }

  void stop_in(const std::string& stage, int signal) {
    const auto process = start_and_hold(stage);
    kill(process->pid(), signal);
    while (!process->exited()) Process::wait({process.get()}, 1);
    EXPECT_EQ(process->exit().signal, signal);
    if (signal != SIGKILL) {
      EXPECT_THAT(process->remaining(), IsEmpty()) << stage;
      EXPECT_EQ(load_json(path("out.json"))["findings"].items().back()["code"].text(), "interrupted");
    }
    // Even a killed driver's children are stopped, by their supervisors.
    for (const Stopwatch clock; !process->all_ended() && clock.seconds() < 60;) Process::wait({process.get()}, 1);
    EXPECT_TRUE(process->all_ended()) << stage;
    EXPECT_FALSE(is_file(path("work/stages") / stage / "record.json")) << stage;
    EXPECT_FALSE(load_json(path("work/result.json"))["ok"].boolean()) << stage;
  }

  void stop_in_each_kind_of_stage(int signal) {
    copy_toolchain();
    // The tools leave half a file before they hang.
    for (const char* tool : {"llvm-bolt", "llvm-profdata"}) {
      replace_tool(tool, fmt::format(R"sh(for word; do [ "$last" = -o ] && out=$word; last=$word; done
[ -n "$out" ] && echo half > "$out" && '{}' "$out"
exec $real "$@")sh",
                                     path("pause").string()));
    }
    add_to_project(
        R"cmake(add_custom_command(TARGET app PRE_LINK COMMAND ${CMAKE_SOURCE_DIR}/pause ${CMAKE_BINARY_DIR}/)
if(CMAKE_BINARY_DIR MATCHES baseline)
  execute_process(COMMAND ${CMAKE_SOURCE_DIR}/pause ${CMAKE_BINARY_DIR}/)
endif()
install(TARGETS app)
install(CODE "execute_process(COMMAND ${CMAKE_SOURCE_DIR}/pause \$ENV{DESTDIR}/)"))cmake");
    recipe("pgo-bolt", R"({"writable": [")" + control_.path().string() + R"("],
      "workloads": {"train": {"shell": "\"$PGO_BINARY\" work 50000 && ./pause \"$PGO_SCRATCH\""},
                    "test": {"shell": "\"$PGO_BINARY\" work 60000 && ./pause \"$PGO_SCRATCH\""}},
      "stages": {"again": {"kind": "import", "files": ["${train.profile}"]},
                 "check": {"kind": "test", "of": "bolt", "workload": "test"},
                 "extra": {"kind": "command", "shell": "./pause \"$PGO_SCRATCH\""}}})");
    for (const char* stage : {"baseline", "instrumented", "train", "again", "bolt-train", "bolt", "benchmark", "check",
                              "extra", "install"}) {
      stop_in(stage, signal);
    }
    const Outcome outcome = run();
    ASSERT_TRUE(passes(outcome));
    EXPECT_EQ(outcome.with_status("ran"), "install");
    EXPECT_EQ(calls(outcome.profile("train")), 50000);
    EXPECT_EQ(calls(outcome.profile("bolt-train")), 50000);
    EXPECT_TRUE(is_bolted(outcome.binary("install")));
  }

  TemporaryDirectory control_;
};

TEST_F(Resume, AfterCtrlCInEachKindOfStage) { stop_in_each_kind_of_stage(SIGINT); }

TEST_F(Resume, AfterSigkillInEachKindOfStage) { stop_in_each_kind_of_stage(SIGKILL); }

TEST_F(Resume, ASecondRunIsRefusedAndNamesTheFirst) {
  write("recipe.json",
        R"({"version": 1, "stages": {"wait": {"kind": "command", "shell": "./pause \"$PGO_SCRATCH\""}}})");
  const auto first = start_and_hold("wait");
  const std::string who = fmt::format("process {} ", first->pid());
  EXPECT_TRUE(stops(run(), 1, "work-dir-busy", who));
  EXPECT_TRUE(stops(driver({"clean", "--work-dir", "work", "--json"}), 1, "work-dir-busy", who));
  EXPECT_THAT(driver({"status", "--work-dir", "work"}).out, AllOf(HasSubstr(who), HasSubstr("wait was under way")));
  kill(first->pid(), SIGKILL);
  while (!first->exited()) Process::wait({first.get()}, 1);
  EXPECT_TRUE(passes(run()));
}

// tests/stored holds what the first release wrote. It must open in every later one.
TEST_F(Resume, InAWorkDirectoryOfFormat1) {
  shell(fmt::format("tar xzf '{}/tests/stored/work-1.tar.gz'", SOURCE_ROOT));
  const Outcome status = driver({"status", "--work-dir", "work", "--json"});
  EXPECT_EQ(status.with_status("ran"), "instrumented train pgo") << status.err;
  EXPECT_THAT(driver({"report", "--work-dir", "work", "--format", "markdown"}).out, HasSubstr("counted"));
  lean_recipe("pgo");
  EXPECT_THAT(driver({"plan", "recipe.json", "--work-dir", "work"}).out, Not(HasSubstr("did not finish")));
  EXPECT_TRUE(passes(run()));
}

TEST_F(Resume, DirectoriesMayComeAndGoBesideAMountPoint) {
  lean_recipe("pgo");
  const TemporaryDirectory beside;
  write_script("churn", "cd $1; until [ -e stop ]; do mkdir $(seq 200); rmdir [0-9]*; done");
  const std::string script = fmt::format(
      "mkdir {0}/disk && mount -t tmpfs none {0}/disk && {{ ./churn {0} & "
      "{1} run recipe.json --json --work-dir work --until instrumented; status=$?; touch {0}/stop; wait; exit $status; "
      "}}",
      beside.path().string(), driver_program().string());
  EXPECT_TRUE(passes(execute({"unshare", "--map-root-user", "--mount", "sh", "-c", script})));
}

TEST_F(Resume, AfterAFullDisk) {
  // A small file system of the test's own, in a private mount namespace. The workload fills it, so that the profile
  // is lost while the program exits 0.
  lean_recipe("pgo", R"({"workloads": {"train": {"shell":
      "[ -e filled ] || { touch filled; cat /dev/zero > disk/filler; }; \"$PGO_BINARY\" work 50000 > /dev/null"}}})");
  const std::string run = fmt::format("{} run recipe.json --json --work-dir disk/work", driver_program().string());
  const Outcome both = execute(
      {"unshare", "--map-root-user", "--mount", "sh", "-c",
       fmt::format("mkdir disk && mount -t tmpfs -o size=32m none disk && {{ {0} > first.json; rm disk/filler; {0}; }}",
                   run)});
  const Json first = load_json(path("first.json"));
  ASSERT_THAT(codes_of(findings_from_json(first["findings"])), ElementsAre("disk-full")) << both.err;
  ASSERT_TRUE(passes(both));
  EXPECT_EQ(both.with_status("ran"), "train pgo");
}

TEST_F(Resume, OtherPeoplesFilesAreNeverDeletedOrOverwritten) {
  recipe("pgo", R"({"stages": {"benchmark": null, "baseline": null, "install": {"prefix": "prefix"}}})");
  write("work/thesis.txt", "years of work");
  EXPECT_TRUE(stops(run(), 2, "foreign-file", "new or empty directory"));
  EXPECT_TRUE(stops(driver({"clean", "--work-dir", "work", "--json"}), 2, "foreign-file"));
  EXPECT_THAT(list_directory(path("work")), ElementsAre(path("work/thesis.txt")));
  fs::rename(path("work"), path("elsewhere"));

  write("prefix/bin/app", "somebody's own");
  EXPECT_TRUE(stops(run(), 2, "foreign-file", "prefix/bin/app"));
  EXPECT_EQ(read_file(path("prefix/bin/app")), "somebody's own");
  fs::rename(path("prefix/bin/app"), path("prefix/bin/other"));
  EXPECT_EQ(run().with_status("ran"), "install");

  write("work/notes.txt", "mine");
  EXPECT_EQ(driver({"clean", "--work-dir", "work"}).status, 0);
  EXPECT_TRUE(is_file(path("work/notes.txt")));
  EXPECT_FALSE(fs::exists(path("work/stages")));
  // The prefix remembers which files are the driver's, so a fresh work directory may replace them.
  edit("work.c", "n / 7", "n / 7 + 1");
  EXPECT_TRUE(passes(run()));
  EXPECT_TRUE(is_file(path("prefix/bin/other")));
}

}  // namespace
}  // namespace pgo
