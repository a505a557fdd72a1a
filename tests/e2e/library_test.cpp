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

TEST_F(LibraryProduct, AThinArchiveIsInstalledWithItsMembers) {
  library_project("");
  fs::remove(path("CMakeLists.txt"));
  write("meson.build", "project('core', 'c')\nstatic_library('core', 'lib/work.c', 'lib/server.c')\n");
  recipe("pgo", R"({"project": {"targets": ["libcore.a"], "trainer": "user/app.c"}})");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(
      shell("mv work/install out && rm -r work && gcc -I lib user/app.c out/lib/libcore.a -o app && ./app work 9"),
      Not(IsEmpty()));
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

// The build system, the compiler, and the library's name.
class LibraryOfAnyBuild : public LibraryProduct,
                          public testing::WithParamInterface<std::tuple<std::string, std::string, std::string>> {
 protected:
  void write_build_files(const std::string& system) const {
    library_project("");
    fs::remove(path("CMakeLists.txt"));
    if (system == "meson") {
      write("meson.build",
            "project('core', 'c')\nboth_libraries('core', 'lib/work.c', 'lib/server.c', install: true)\n");
    } else if (system == "autotools") {
      write("configure.ac",
            "AC_INIT([core], [1])\nAM_INIT_AUTOMAKE([foreign "
            "subdir-objects])\nLT_INIT\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n");
      write("Makefile.am", "lib_LTLIBRARIES = libcore.la\nlibcore_la_SOURCES = lib/work.c lib/server.c\n");
      shell("autoreconf -i 2>&1");
    } else {
      write("Makefile", R"(CFLAGS = -O2 -fPIC
all: lib/work.o lib/server.o
	$(CC) -shared -Wl,-soname,libcore.so.1 $^ -o libcore.so.1.2 && $(AR) rcs libcore.a $^
install:
	install -D -t $(DESTDIR)$(PREFIX)/lib libcore.* && ln -s libcore.so.1.2 $(DESTDIR)$(PREFIX)/lib/libcore.so.1
)");
    }
  }
};
INSTANTIATE_TEST_SUITE_P(All, LibraryOfAnyBuild,
                         testing::Values(std::tuple{"make", "gcc", "libcore"}, std::tuple{"make", "22", "libcore.a"},
                                         std::tuple{"meson", "22", "libcore"}, std::tuple{"meson", "gcc", "libcore.a"},
                                         std::tuple{"autotools", "22", "libcore"},
                                         std::tuple{"autotools", "gcc", "libcore.a"}),
                         [](const auto& each) { return std::get<0>(each.param) + "_" + std::get<1>(each.param); });

TEST_P(LibraryOfAnyBuild, IsTrainedByASourceFile) {
  const auto& [system, toolchain, library] = GetParam();
  write_build_files(system);
  toolchain_ = toolchain;
  const bool is_shared = library == "libcore";
  recipe(is_shared ? "pgo-bolt" : "pgo",
         fmt::format(R"({{"project": {{"targets": ["{}"], "trainer": "user/app.c"}}}})", library));
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
  EXPECT_THAT(
      shell(fmt::format("readelf -SW $(find work/install -type f -name '{}')", is_shared ? "libcore.so*" : library)),
      HasSubstr(is_shared ? ".note.bolt_info" : ".text.hot"));
  // Only the compiler that made it could link a library with bytecode.
  EXPECT_THAT(shell("readelf -SW $(find work/install -name libcore.a)"),
              AllOf(HasSubstr(".text"), Not(HasSubstr("lto"))));
  EXPECT_FALSE(fs::exists(path("work/install/bin")));
}

}  // namespace
}  // namespace pgo
