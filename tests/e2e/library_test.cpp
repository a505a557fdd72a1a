// LibraryProduct as the product, trained by a program that is not delivered.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class LibraryProduct : public DriverTest {
 protected:
  void library_project(const std::string& more) const {
    shell("mkdir lib && mv work.c server.c sample.h lib && mkdir user && mv app.c user");
    write("CMakeLists.txt",
          "cmake_minimum_required(VERSION 3.21)\nproject(Core C)\nadd_library(core lib/work.c lib/server.c)\n"
          "target_include_directories(core PUBLIC lib)\n" +
              more);
  }

  void expect_delivered_alone(const Outcome& outcome, const std::string& prefix) const {
    ASSERT_TRUE(passes(outcome));
    EXPECT_EQ(calls(outcome.profile("train")), 50000);
    EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
    EXPECT_EQ(shell(fmt::format("cd {} && find . -type f ! -path '*/.*'", prefix)), "./lib/libcore.a\n");
    // What was timed is what is delivered.
    EXPECT_TRUE(read_file(path(prefix) / "lib/libcore.a") ==
                read_file(outcome.stage("pgo")["directory"].text() + "/libcore.a"));
    EXPECT_THAT(shell(fmt::format("llvm-readelf -S {}/lib/libcore.a", prefix)), HasSubstr(".text.hot"));
    EXPECT_THAT(shell(fmt::format("gcc -I lib user/app.c {}/lib/libcore.a -o by-gcc && ./by-gcc work 9", prefix)),
                Not(IsEmpty()));
  }
};

TEST_F(LibraryProduct, InitTrainsAStaticOneThroughAProgramOfTheProject) {
  library_project("add_executable(tool user/app.c)\ntarget_link_libraries(tool core)\ninstall(TARGETS core)\n");
  ASSERT_EQ(driver({"init", "--llvm", "22", "--train", "work 50000", "--test", "work 60000"}).status, 0);
  expect_delivered_alone(driver({"run", "pgo.json", "--json", "--budget", "0"}), "pgo-work/Core/install");
  edit("pgo.json", R"("extends": "pgo")", R"("extends": "pgo-bolt")");
  EXPECT_TRUE(stops(driver({"run", "pgo.json", "--json"}), 2, "invalid-recipe", "static library"));
}

TEST_F(LibraryProduct, ASourceFileTrainsOneThatHasNoProgramAndNoInstallRule) {
  library_project("option(CORE_BUILD_EXAMPLES \"\" OFF)\n");
  EXPECT_TRUE(stops(driver({"init", "--json"}), 2, "missing-input", "CORE_BUILD_EXAMPLES"));
  recipe("pgo", R"({"project": {"targets": ["core"], "trainer": "user/app.c"}})");
  expect_delivered_alone(run(), "work/install");
}

TEST_F(LibraryProduct, AnOutsideProjectGetsThisBuildThroughFindPackage) {
  library_project("install(TARGETS core)\n");
  write("user/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(user C)\nfind_package(Core 1.0 CONFIG REQUIRED)\n"
        "add_executable(user app.c)\ntarget_link_libraries(user PRIVATE Core::core)\ninstall(TARGETS user)\n");
  recipe("pgo", R"({"project": {"targets": ["core"], "trainer": "user"}})");
  expect_delivered_alone(run(), "work/install");
}

TEST_F(LibraryProduct, ASharedOneGoesThroughBolt) {
  library_project("install(TARGETS core)\n");
  recipe("pgo-bolt",
         R"({"project": {"targets": ["core"], "trainer": ["user/app.c"], "defines": {"BUILD_SHARED_LIBS": "ON"}}})");
  ASSERT_TRUE(passes(run()));
  EXPECT_TRUE(is_bolted(path("work/install/lib/libcore.so")));
  EXPECT_FALSE(fs::exists(path("work/install/bin")));
}

}  // namespace
}  // namespace pgo
