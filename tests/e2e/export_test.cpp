// A committed export, used by plain CMake builds.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Export : public DriverTest {
 protected:
  void export_run() const {
    const Outcome exported = driver({"export", "recipe.json", "--work-dir", "work", "-o", "pgo"});
    ASSERT_EQ(exported.status, 0) << exported.err;
  }

  // In a copy of the checkout. Returns what CMake and the build said.
  std::string build_plainly(const std::string& options = "-G Ninja -DCMAKE_BUILD_TYPE=Release") const {
    return shell(
        fmt::format("rm -rf 'é moved' && mkdir 'é moved' && cp -r *.* pgo 'é moved' && cd 'é moved' && "
                    "CC=clang CXX=clang++ cmake -B out {} && cmake --build out 2>&1",
                    options));
  }

  std::string code_of(const fs::path& binary) const {
    return shell(fmt::format("llvm-objcopy -O binary -j .text '{}' code && sha256sum < code", binary.string()));
  }

  static constexpr const char* plain_app = "é moved/out/app";
};

class ExportOnEachLlvm : public Export, public testing::WithParamInterface<int> {
 protected:
  ExportOnEachLlvm() { llvm_ = GetParam(); }
};
RUN_ON_EACH_LLVM(ExportOnEachLlvm);

TEST_P(ExportOnEachLlvm, AMovedCheckoutGetsTheSameCodeWithoutTheDriver) {
  fs::copy(fs::path(SOURCE_ROOT) / "tests/projects/dispatch", path(),
           fs::copy_options::overwrite_existing | fs::copy_options::recursive);
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  lean_recipe("pgo");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  const std::string code = code_of(outcome.binary("pgo"));
  export_run();
  // The driver's own builds take no notice of it.
  const Outcome again = run({"--redo", "instrumented"});
  ASSERT_TRUE(passes(again));
  EXPECT_EQ(code_of(again.binary("pgo")), code);
  remove_tree(path("work"));
  EXPECT_EQ(shell("grep -rlF \"$PWD\" pgo || true"), "");

  EXPECT_THAT(build_plainly(), HasSubstr("PGO: building with the profile\n"));
  EXPECT_EQ(code_of(plain_app), code);
  // The promoted call compares its target with Square's function.
  EXPECT_THAT(shell("llvm-objdump -d --disassemble-symbols=main 'é moved/out/app'"), HasSubstr("6Square"));
  const std::string bytes = read_file(path(plain_app));
  build_plainly("-G 'Unix Makefiles' -DCMAKE_BUILD_TYPE=Release");
  EXPECT_TRUE(read_file(path(plain_app)) == bytes);
}

TEST_F(Export, BuildsPlainlyWhereItCannotApply) {
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  lean_recipe("pgo");
  ASSERT_TRUE(passes(run()));
  export_run();
  const auto is_plain = [](const std::string& reason) {
    return AllOf(testing::ContainsRegex("PGO: building without the profile: [^\n]*" + reason),
                 Not(HasSubstr("CMake Warning")));
  };
  EXPECT_THAT(build_plainly("-DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER=gcc"), is_plain("GNU"));
  EXPECT_THAT(build_plainly("-DCMAKE_BUILD_TYPE=Debug"), is_plain("Debug"));
  write("pgo/data/counters.proftext", ":ir\nmain\nno number\n");
  EXPECT_THAT(build_plainly(), is_plain("cannot be read"));
}

TEST_F(Export, CarriesLeversExclusionsAndBolt) {
  add_to_project("install(TARGETS app)");
  lean_recipe("tuned", R"({"project": {"exclude": {"lto": ["server.c"]}}, "stages": {"tune": {
      "allow": ["allocator", "no-pie"], "levers": ["jemalloc", "no-pie", "bolt"]}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  export_run();
  EXPECT_THAT(build_plainly("-G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PROJECT_INCLUDE=\"$PWD/pgo/pgo.cmake\""),
              HasSubstr("with the profile and BOLT"));
  EXPECT_TRUE(is_bolted(path(plain_app)));
  EXPECT_EQ(code_of(plain_app), code_of(outcome.binary("tune")));
  EXPECT_EQ(shell("cmake --install 'é moved/out' --prefix prefix > /dev/null && prefix/bin/app work 9"),
            shell(outcome.binary("pgo").string() + " work 9"));
}

TEST_F(Export, AStaticLibraryStaysLinkable) {
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(sample C)\ninclude(pgo/pgo.cmake OPTIONAL)\n"
        "add_library(core STATIC work.c server.c)\nadd_executable(app app.c)\ntarget_link_libraries(app core)\n");
  lean_recipe("pgo");
  ASSERT_TRUE(passes(run()));
  export_run();
  EXPECT_THAT(build_plainly(), HasSubstr("with the profile"));
  EXPECT_EQ(shell("gcc app.c 'é moved/out/libcore.a' -o by-gcc && ./by-gcc work 9"), shell("'é moved/out/app' work 9"));
}

TEST_F(Export, CheckSaysHowStaleItIsAndForeignFilesStay) {
  lean_recipe("pgo");
  ASSERT_TRUE(passes(run()));
  write("docs/README.md", "mine");
  EXPECT_TRUE(stops(driver({"export", "--work-dir", "work", "-o", "docs", "--json"}), 2, "foreign-file", "README.md"));
  export_run();
  remove_tree(path("work"));
  const Strings check{"export", "recipe.json", "-o", "pgo", "--check", "--json"};
  const Outcome fresh = driver(check);
  ASSERT_TRUE(passes(fresh));
  EXPECT_EQ(fresh.stage("pgo")["metrics"].number_at("stale"), 0);
  shell("sed -i 's/counted/renamed/g' *.c *.h");
  EXPECT_TRUE(stops(driver(check), 4, "stale-profile", "counted"));
}

}  // namespace
}  // namespace pgo
