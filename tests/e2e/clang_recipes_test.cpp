// The clang recipes on the stand-in in tests/projects/llvm-project.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class ClangRecipes : public DriverTest {
 protected:
  ClangRecipes() { llvm_ = 19; }
  static fs::path shipped(const std::string& name) { return fs::path(SOURCE_ROOT) / "recipes" / (name + ".json"); }
  static fs::path stand_in() { return fs::path(SOURCE_ROOT) / "tests/projects/llvm-project"; }

  Outcome bootstrap(const std::string& name, const Strings& more = {}) const {
    // No stage makes the stand-in faster, so noise alone would decide this gate.
    Json recipe = json(R"({"version": 1, "stages": {"benchmark": {"gates": {"max_slowdown": false}}}})");
    recipe.set("extends", shipped(name));
    Strings arguments{"run",
                      write(name + ".json", recipe.dump()),
                      "--json",
                      "--llvm",
                      "19",
                      "--work-dir",
                      "work",
                      "--set",
                      "BENCHMARK_SECONDS=1"};
    append(arguments, more);
    return driver(arguments, {{"LLVM_SOURCE", stand_in()}});
  }

  // Whether the machine is large enough for the real LLVM is beside the point.
  static Outcome without_size_warnings(Outcome outcome) {
    Findings findings = outcome.findings();
    std::erase_if(findings, [](const Finding& finding) { return finding.is(codes::low_resources); });
    outcome.json.set("findings", to_json(findings));
    return outcome;
  }

  void expect_delivered_toolchain(const Outcome& outcome, const std::string& name) const {
    EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
    for (const auto& each : outcome.stage("train")["metrics"]["cases"].items()) EXPECT_GT(each["samples"].integer(), 0);
    // Tablegen was built once, before.
    EXPECT_THAT(glob_files(path("work/stages"), "*/build/bin/llvm-tblgen"), testing::SizeIs(1));
    shell(fmt::format("tar xf work/{}.tar.gz && rm -r work", name));
    EXPECT_EQ(fs::read_symlink(path(name) / "bin/clang"), "clang-19");
    EXPECT_TRUE(is_bolted(path(name) / "bin/clang++"));
    EXPECT_TRUE(is_bolted(path(name) / "bin/ld.lld"));
    EXPECT_THAT(shell(fmt::format("{0}/bin/llvm-readelf -h -d --dyn-syms {0}/bin/lld", name)),
                AllOf(HasSubstr("EXEC (Executable file)"), Not(HasSubstr("libxml2")), Not(HasSubstr("ponder"))));
    shell(fmt::format("strip {}/bin/clang-19", name));
    shell(fmt::format("mkdir scratch && PGO_SCRATCH=scratch {}/recipes/clang/smoke-test.sh {}/bin", SOURCE_ROOT,
                      path(name).string()));
  }
};

TEST_F(ClangRecipes, TheBootstrap) {
  const Outcome outcome = bootstrap("clang-bolt-pgo");
  ASSERT_TRUE(passes(without_size_warnings(outcome)));
  EXPECT_EQ(outcome.with_status("ran"),
            "stage1 instrumented train pgo bolt-train bolt smoke-test link-benchmark benchmark install installed-test");
  EXPECT_THAT(outcome.err,
              testing::ContainsRegex("stage1: done.*rehearsal passed with LLVM [0-9.]+ in [^ ]*/stages/stage1/build"));
  EXPECT_THAT(read_file(path("work/stages/pgo/build/compile_commands.json")),
              HasSubstr("/stages/stage1/build/bin/clang++ "));
  EXPECT_THAT(read_file(path("work/stages/pgo/build/CMakeFiles/rules.ninja")), HasSubstr("pool link_job_pool"));
  const Paths lto_cache = glob_files(path("work/stages/pgo"), "**/llvmcache-*");
  EXPECT_THAT(lto_cache, Not(IsEmpty()));
  EXPECT_EQ(bootstrap("clang-bolt-pgo").with_status("ran"), "");
  EXPECT_EQ(glob_files(path("work/stages/pgo"), "**/llvmcache-*"), lto_cache);

  // No file is in both the training and the benchmark.
  const auto compiled_in = [&](const std::string& stage) {
    return shell(fmt::format(R"(sed -n '/^# {}$/,/^$/p' work/commands.sh | grep -o ' -c [^ ]*' | sort -u)", stage));
  };
  const std::string trained = compiled_in("train");
  const std::string timed = compiled_in("benchmark");
  EXPECT_THAT(split_lines(timed), testing::SizeIs(5));
  for (const auto file : split_lines(timed)) EXPECT_FALSE(contains(trained, file)) << file;
  expect_delivered_toolchain(outcome, "clang-bolt-pgo");
}

TEST_F(ClangRecipes, WithTheInstalledLlvmInPlaceOfStage1AndAContextSensitiveRound) {
  // The sample, as a build with GCC would list it.
  Json database = Json::array();
  for (const char* file : {"app.c", "server.c", "work.c"}) {
    database.push(Json::object(
        {{"directory", path()},
         {"file", file},
         {"command",
          fmt::format("gcc -Wp,-MMD,{0}.d -O2 -Werror -fconserve-stack -mrecord-mcount -c -o {0}.o {0}", file)}}));
  }
  write("compile_commands.json", database.dump());
  const Outcome outcome =
      bootstrap("clang-bolt-pgo-host", {"--set", "TRAINING_SOURCE=compile_commands.json", "--set", "PROFILE=cs-train"});
  EXPECT_EQ(outcome.stage("train")["metrics"]["cases"].items().at(0)["name"].text(), "compile-yours");
  EXPECT_THAT(glob_files(path(), "*.c.*"), IsEmpty());
  ASSERT_TRUE(passes(without_size_warnings(outcome)));
  EXPECT_EQ(
      outcome.with_status("ran"),
      "tablegen instrumented train cs-instrumented cs-train pgo bolt-train bolt smoke-test link-benchmark benchmark "
      "install installed-test");
  expect_delivered_toolchain(outcome, "clang-bolt-pgo-host");
}

TEST_F(ClangRecipes, WithAutoFdo) {
  const Outcome outcome = bootstrap("clang-autofdo", {"--set", "TRAINING_SECONDS=10"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.with_status("ran"),
            "stage1 sampled train autofdo smoke-test link-benchmark benchmark install installed-test");
  EXPECT_LT(outcome.stage("autofdo")["metrics"].number_at("stale"), 0.01);
}

TEST_F(ClangRecipes, WithoutACheckoutItSaysHowToGetOne) {
  const Environment unset{{"LLVM_SOURCE", std::nullopt}};
  const Outcome outcome = driver({"run", shipped("clang-bolt-pgo"), "--json"}, unset);
  EXPECT_TRUE(stops(outcome, 2, "missing-input", "git clone"));
  EXPECT_THAT(outcome.err, HasSubstr(path("llvm-project/llvm").string()));
  const Outcome plan = driver({"plan", shipped("clang-bolt-pgo")}, unset);
  EXPECT_EQ(plan.status, 0);
  EXPECT_THAT(plan.out, AllOf(HasSubstr("toolchain: built by stage1"), HasSubstr("expected: about")));
}

TEST_F(ClangRecipes, ACheckoutThatCannotWorkIsRefusedBeforeAnyBuild) {
  fs::copy(stand_in(), path("llvm-project"), fs::copy_options::recursive);
  const auto run_copy = [&] { return bootstrap("clang-bolt-pgo", {"--set", "LLVM_SOURCE=llvm-project"}); };
  edit("llvm-project/cmake/Modules/LLVMVersion.cmake", " 19)", " 17)");
  EXPECT_TRUE(stops(run_copy(), 3, "missing-tool", "LLVM 17"));
  edit("llvm-project/cmake/Modules/LLVMVersion.cmake", " 17)", " 24)");
  EXPECT_TRUE(stops(run_copy(), 3, "missing-tool", "LLVM 24 needs CMake 3.31"));
  EXPECT_FALSE(fs::exists(path("work")));
}

TEST_F(ClangRecipes, AnOldToolchainIsRefusedByName) {
  copy_toolchain();
  fs::remove(path("llvm/bin/clang"));
  write_script("llvm/bin/clang", "echo 14.0.6");
  lean_recipe("pgo");
  EXPECT_TRUE(stops(run(), 3, "missing-tool", "needs 18 or later"));
  EXPECT_TRUE(stops(driver({"doctor", "--json", "--llvm", toolchain_}), 3, "missing-tool", "LLVM 14.0.6"));
}

TEST_F(ClangRecipes, ACxx20ProjectBuildsAndSharesUnderAnyCMake) {
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21...3.31)\nproject(new CXX)\nadd_executable(app app.cpp)\n"
        "target_compile_features(app PRIVATE cxx_std_20)\ntarget_precompile_headers(app PRIVATE <cstdio>)\n");
  write("app.cpp", "int main() { for (volatile int i = 0; i < 50000; i = i + 1) {} }\n");
  lean_recipe("pgo");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(read_file(glob_files(path("work/stages/pgo"), "**/app.cpp.o.sharing").at(0)), "reused");
}

TEST_F(ClangRecipes, TheRelinkedClangHandsOnOnlyWhatItLacks) {
  const Outcome outcome =
      driver({"run", shipped("clang-relink-bolt"), "--json", "--work-dir", "work", "--until", "baseline"});
  ASSERT_TRUE(passes(without_size_warnings(outcome)));
  write("one.c", "int one(void) { return 1; }\n");
  // Only the distribution's clang loads this library.
  const auto is_handed_on = [&](const char* flag) {
    return contains(
        shell(fmt::format("LD_DEBUG=files {0} {1} -c one.c 2>&1 && clang {1} -c one.c -o usual.o && cmp one.o usual.o",
                          outcome.binary("baseline", "relinked-clang").string(), flag)),
        "libclang-cpp");
  };
  EXPECT_FALSE(is_handed_on("-m64"));
  EXPECT_FALSE(is_handed_on("-m32"));
  EXPECT_TRUE(is_handed_on("--target=aarch64-linux-gnu"));
  const std::string clang = outcome.binary("baseline", "relinked-clang");
  EXPECT_THAT(shell("readelf -hds " + clang + " | grep -E 'Type:|NEEDED|tc_malloc$'"),
              AllOf(HasSubstr("EXEC"), HasSubstr("tc_malloc"), Not(HasSubstr("z3")), Not(HasSubstr("stdc++"))));
  write("null.c", "int null(int* p) { return p ? 0 : *p; }\n");
  EXPECT_THAT(shell(clang + " --analyze -Xclang -analyzer-config -Xclang crosscheck-with-z3=true null.c 2>&1"),
              HasSubstr("Dereference of null pointer"));
}

TEST_F(ClangRecipes, TheCachesWorkByHand) {
  shell(
      fmt::format("CC=clang CXX=clang++ cmake -G Ninja -C {}/caches/llvm-stage1.cmake -S {}/llvm -B by-hand && ninja "
                  "-C by-hand -n bolt_rt runtimes lld",
                  SOURCE_ROOT, stand_in().string()));
  EXPECT_THAT(read_file(path("by-hand/CMakeCache.txt")), HasSubstr("LLVM_ENABLE_PROJECTS:STRING=clang;lld;bolt"));
}

}  // namespace
}  // namespace pgo
