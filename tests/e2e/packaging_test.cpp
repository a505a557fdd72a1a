// What a distribution does to a result: its own flags, a staged install, strip, and its checkers.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Packaging : public DriverTest {
 protected:
  void SetUp() override {
    DriverTest::SetUp();
    write("p/core.cpp", R"(#include <cstdio>
#include <stdexcept>
static char zeros[16 << 20];
__attribute__((noinline)) static int step(int i) {
  if (i % 1000 == 999) throw std::runtime_error("rare");
  return zeros[i] += static_cast<char>(i % 3);
}
extern "C" int digest(int n) {
  char text[32];
  int sum = 0;
  for (int i = 0; i < n; ++i) try { sum += step(i); } catch (const std::exception&) { sum += 7; }
  return sum + std::sprintf(text, "%d", n) + std::puts(text);
}
)");
    write("p/old.c",
          "int old_digest(int n) { return n; }\n__asm__(\".symver old_digest, digest@CORE_1\");\n"
          "int old_twin(int n) { return -n; }\n__asm__(\".symver old_twin, twin@@CORE_2\");\n");
    write("p/core.map", "CORE_1 { local: old_*; _Z*; };\nCORE_2 { global: digest; twin; } CORE_1;\n");
    write("p/app.c", R"(#include <stdio.h>
#include <stdlib.h>
int digest(int);
int main(int argc, char** argv) {
  char text[32];
  sprintf(text, "%d", digest(atoi(argv[argc - 1])));
  return puts(text) < 0;
}
)");
  }

  void write_cmake_project() const {
    write("p/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.21)
project(app C CXX)
add_library(core SHARED core.cpp old.c)
target_link_options(core PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/core.map)
add_executable(app app.c)
target_link_libraries(app core)
install(TARGETS app core)
)");
  }

  void write_autotools_project() const {
    write("p/configure.ac",
          "AC_INIT([app], "
          "[1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_PROG_CXX\nLT_INIT([disable-static])\nAC_CONFIG_FILES(["
          "Makefile])\nAC_OUTPUT\n");
    write("p/Makefile.am",
          "lib_LTLIBRARIES = libcore.la\nlibcore_la_SOURCES = core.cpp old.c\n"
          "libcore_la_LDFLAGS = -Wl,--version-script=$(srcdir)/core.map\nbin_PROGRAMS = app\napp_LDADD = libcore.la\n");
    shell("cd p && autoreconf -i 2>&1");
  }

  // Only `tree` has been through BOLT, and both through the distribution's flags and strip.
  void expect_no_loss(const std::string& toolchain, const std::string& plain_build, const std::string& compilers = "") {
    write("recipe.json", fmt::format(R"({{"version": 1, "extends": "pgo-bolt", "toolchain": "{}",
        "project": {{"source": "p", "targets": ["app"]}}, "workloads": {{"train": {{"run": ["${{binary}}", "90000"]}}}},
        "stages": {{"baseline": {{"as_is": true}}, "benchmark": null, "install": {{"of": "bolt"}}}}}})",
                                     toolchain));
    const std::string flags =
        compilers + "eval \"$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=sh)\"; ";
    const Outcome outcome = execute(concatenated({{"sh", "-c", flags + "exec \"$@\"", "sh", driver_program()},
                                                  run_arguments({"--prefix", "/usr", "--destdir", "tree"})}));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    shell(fmt::format("{} export DESTDIR=$PWD/plain; mkdir own && cd own && ({}) 2>&1", flags, plain_build));
    const std::string program = "/usr/bin/app";
    const std::string library = "/usr/lib/libcore.so";
    ASSERT_TRUE(is_bolted(path("tree" + library)));
    EXPECT_LT(fs::file_size(path("tree" + library)), 1U << 20U);
    // This one needs the debug information.
    shell(fmt::format("abidiff --no-unreferenced-symbols plain{0} tree{0}", library));

    for (const char* strip : {"eu-strip", "strip --remove-section=.comment --remove-section=.note --strip-unneeded"}) {
      shell(fmt::format("rm -rf copy && cp -a tree copy && {} copy{} $(realpath copy{})", strip, program, library));
      EXPECT_EQ(shell("LD_LIBRARY_PATH=copy/usr/lib copy/usr/bin/app 5000"),
                shell("LD_LIBRARY_PATH=plain/usr/lib plain/usr/bin/app 5000"));
    }
    for (const auto& file : {program, library}) {
      const auto hardening = [&](const char* top) {
        return shell(fmt::format("hardening-check {}{} | grep -v clash | grep -o '.*: yes'", top, file));
      };
      const std::string usual = hardening("plain");
      EXPECT_THAT(usual, HasSubstr("Immediate binding"));
      for (const auto line : split_lines(usual)) EXPECT_THAT(hardening("copy"), HasSubstr(std::string(line))) << file;
      EXPECT_THAT(shell("readelf -lW copy" + file + " | grep GNU_STACK"), HasSubstr(" RW "));
      EXPECT_THAT(shell("readelf -n copy" + file + " 2>&1"), Not(HasSubstr("Warning")));
    }
    shell(fmt::format("abidiff plain{0} copy{0}", library));
  }
};

constexpr const char* with_cmake =
    "cmake ../p -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_INSTALL_LIBDIR=lib "
    "\"-DCMAKE_C_FLAGS=$CFLAGS $CPPFLAGS\" \"-DCMAKE_CXX_FLAGS=$CXXFLAGS $CPPFLAGS\" && ninja install";

TEST_F(Packaging, CmakeWithGccLosesNothing) {
  write_cmake_project();
  expect_no_loss("gcc", with_cmake);
}

TEST_F(Packaging, CmakeWithClangLosesNothing) {
  write_cmake_project();
  toolchain_ = "19";
  // BOLT refuses a library from lld in which one name has two versions.
  edit("p/old.c", "digest@CORE_1", "first_digest@CORE_1");
  // In C++, clang gets less of FORTIFY_SOURCE from this C library than GCC does, so it is compared with itself.
  expect_no_loss("19", with_cmake, "export CC=clang-19 CXX=clang++-19; ");
}

TEST_F(Packaging, AutotoolsLosesNothing) {
  write_autotools_project();
  expect_no_loss("gcc", "../p/configure --prefix=/usr && make install");
}

}  // namespace
}  // namespace pgo
