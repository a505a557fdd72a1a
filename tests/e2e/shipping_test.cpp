// The installed tree must be able to stand in for the project's own.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

constexpr const char* no_benchmark = R"({"stages": {"benchmark": null}})";

class Shipping : public OnEachLlvm {
 protected:
  void make_library(const std::string& type) const {
    edit("CMakeLists.txt", "add_executable(app app.c work.c server.c)",
         fmt::format("add_library(core {} work.c)\nadd_executable(app app.c server.c)\ntarget_link_libraries(app "
                     "core)\ninstall(TARGETS app core)",
                     type));
  }
};
RUN_ON_EACH_LLVM(Shipping);

TEST_P(Shipping, AStaticLibraryIsMachineCodeThatTheProfileShaped) {
  make_library("STATIC");
  write("other/work.c", "int namesake(void) { return 7; }\n");
  add_to_project("target_sources(core PRIVATE other/work.c)");
  recipe("pgo", no_benchmark);
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("cc app.c server.c -Wl,-u,namesake work/install/lib/libcore.a -o user && ./user work 9"),
            shell("work/install/bin/app work 9"));
  EXPECT_THAT(shell("llvm-objdump -t work/install/lib/libcore.a"),
              AllOf(testing::ContainsRegex("text.hot[^\n]* counted"), HasSubstr("namesake")));
}

TEST_P(Shipping, DataThatARuleAppendsToAProgramIsNotLostToBolt) {
  add_to_project(R"(install(TARGETS app)
install(CODE [[file(APPEND $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/app "the payload")]]))");
  recipe("pgo-bolt",
         R"({"stages": {"benchmark": null, "install": {"of": {"stage": "bolt", "unless_slower_than": ["pgo"]}}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"candidate-dropped"}));
  EXPECT_EQ(read_tail(path("work/install/bin/app"), 11), "the payload");
}

TEST_P(Shipping, AStaticLibraryMayMixFatObjectsAndBitcode) {
  make_library("STATIC");
  write("fat.c", "int fat(void) { return 7; }\n");
  add_to_project(
      "target_sources(core PRIVATE fat.c)\nset_source_files_properties(fat.c PROPERTIES COMPILE_OPTIONS "
      "-ffat-lto-objects)");
  recipe("pgo", no_benchmark);
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(read_file(path("work/install/lib/libcore.a")), Not(HasSubstr("BC\xC0\xDE")));
}

TEST_P(Shipping, ATargetThatNeverRanIsBuiltWithoutTheProfileUnlessItsTwinDid) {
  make_library("SHARED");
  add_to_project(
      "add_library(twin STATIC work.c)\nadd_executable(unused app.c server.c work.c)\ninstall(TARGETS twin unused)");
  recipe("pgo", no_benchmark);
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(outcome.stage("pgo")["metrics"]["untrained_targets"].texts(), ElementsAre("unused"));
  EXPECT_THAT(shell("ninja -C work/stages/pgo/build -t commands unused | grep -e ' -c '"),
              Not(HasSubstr("-fprofile-use")));
  EXPECT_THAT(shell("llvm-objdump -t work/install/lib/libtwin.a"), HasSubstr("text.hot"));
}

TEST_P(Shipping, ProgramsLoadTheInstalledLibraryAndKnowTheirPrefix) {
  make_library("SHARED");
  // The system has a libz.so.1 too.
  add_to_project(R"(set_target_properties(core PROPERTIES OUTPUT_NAME z SOVERSION 1)
file(WRITE ${CMAKE_BINARY_DIR}/core.pc "${CMAKE_INSTALL_PREFIX}")
install(FILES ${CMAKE_BINARY_DIR}/core.pc DESTINATION ${CMAKE_INSTALL_PREFIX}/share))");
  recipe("pgo-bolt", R"({"stages": {"benchmark": null, "install": {"prefix": "my prefix"}}})");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(read_file(path("my prefix/share/core.pc")), path("my prefix").string());
  EXPECT_EQ(run().with_status("ran"), "");
  EXPECT_THAT(shell("mv 'my prefix' moved; moved/bin/app work 9; ldd moved/bin/app"),
              HasSubstr("moved/bin/../lib/libz.so.1"));

  add_to_project("set(CMAKE_SKIP_INSTALL_RPATH ON)");
  const Outcome without = run();
  EXPECT_TRUE(passes(without, {"broken-binary"}));
  EXPECT_THAT(text_of(without.findings()), HasSubstr("bin/app cannot find the installed libz.so.1 (it loads /"));
}

TEST_P(Shipping, AGeneratedFileThatOnlyTheInstallNeedsIsKeptUpToDate) {
  write("words.in", "one");
  add_to_project(R"(add_custom_command(OUTPUT words COMMAND cp ${CMAKE_SOURCE_DIR}/words.in words DEPENDS words.in)
add_custom_target(translations ALL DEPENDS words)
install(TARGETS app)
install(FILES ${CMAKE_BINARY_DIR}/words DESTINATION share))");
  recipe("pgo", no_benchmark);
  for (const char* text : {"one", "two", "three"}) {
    write("words.in", text);
    ASSERT_TRUE(passes(run()));
    EXPECT_EQ(read_file(path("work/install/share/words")), text);
  }
}

TEST_P(Shipping, LldKeepsAndAcceptsWhatGnuLdDoes) {
  append_file(path("app.c"), R"(
__attribute__((used, section("entries"))) static const int entry = 1;
extern const int __start_entries[] __attribute__((weak)), __stop_entries[] __attribute__((weak));
__attribute__((constructor)) static void count(void) { if (__stop_entries - __start_entries != 1) abort(); })");
  write("exports.map", "{ global: no_such_symbol; local: *; };");
  add_to_project(
      "target_link_options(app PRIVATE LINKER:--gc-sections LINKER:--version-script=${CMAKE_SOURCE_DIR}/exports.map)");
  lean_recipe("pgo");
  EXPECT_TRUE(passes(run()));
}

TEST_P(Shipping, CPackPacksTheRewrittenProgram) {
  recipe("bolt", R"({"stages": {"benchmark": null, "install": {"package": "TGZ"}}})");
  EXPECT_TRUE(stops(run(), 2, "invalid-recipe", "include(CPack)"));
  add_to_project(
      "install(TARGETS app EXPORT sample)\ninstall(EXPORT sample DESTINATION lib/cmake)\nset(CPACK_STRIP_FILES "
      "ON)\ninclude(CPack)");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  shell("mkdir x; tar -C x --strip-components=1 -xf " + outcome.stage("install")["metrics"]["packages"].texts().at(0) +
        "; x/bin/app work 9");
  EXPECT_TRUE(is_bolted(path("x/bin/app")));
  EXPECT_TRUE(is_file(path("x/lib/cmake/sample.cmake")));
}

using Audit = DriverTest;

TEST_F(Audit, APackagerGetsTheWholeTreeAndNothingElse) {
  edit("CMakeLists.txt", "add_executable(app app.c work.c server.c)",
       "add_library(core SHARED work.c)\nadd_executable(app app.c server.c)\ntarget_link_libraries(app core)\n"
       "install(TARGETS app core)\ninstall(FILES sample.h DESTINATION /etc)");
  recipe("bolt", R"({"stages": {"benchmark": null, "install": {"prefix": "/usr"}}})");
  ASSERT_TRUE(passes(run({}, {{"DESTDIR", path("root")}})));
  append_file(path("sample.h"), "// changed\n");
  ASSERT_TRUE(passes(run({}, {{"DESTDIR", path("root")}})));
  EXPECT_EQ(shell("cd root; find . ! -type d | sort | xargs"), "./etc/sample.h ./usr/bin/app ./usr/lib/libcore.so\n");
  EXPECT_THAT(shell("llvm-readelf -d root/usr/bin/app"), Not(HasSubstr("PATH")));
}

TEST_F(Audit, DifferencesFromThePlainBuildAreNamed) {
  add_to_project(R"(install(TARGETS app)
if(NOT SMALL)
  install(FILES sample.h DESTINATION include)
  target_link_options(app PRIVATE LINKER:--export-dynamic-symbol=work)
endif())");
  recipe(
      "pgo",
      R"({"stages": {"benchmark": null, "pgo": {"defines": {"SMALL": true}, "link_flags": ["-Wl,-z,norelro,-z,execstack"]}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(stops(outcome, 4, "install-differs"));
  EXPECT_THAT(text_of(outcome.findings()),
              AllOf(HasSubstr("lacks the file include/sample.h"), HasSubstr("RELRO, non-executable stack"),
                    HasSubstr("lacks the exported symbol work")));
}

TEST_F(Audit, ADifferenceThatSeveralFilesShareIsToldOnce) {
  add_to_project("install(TARGETS app)\ninstall(PROGRAMS $<TARGET_FILE:app> DESTINATION bin RENAME twin)");
  recipe("pgo", R"({"stages": {"benchmark": null, "pgo": {"link_flags": ["-Wl,--no-as-needed", "-lresolv"]}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"install-differs"}));
  EXPECT_THAT(text_of(outcome.findings()), HasSubstr("bin/app, bin/twin has the needed library libresolv"));
}

TEST_F(Audit, AProgramThatWouldNotStartOrATreePastItsLimitsReplacesNothing) {
  write("extra.c", "int extra(void) { return 0; }");
  write("tool.c", "int extra(void);\nint main(void) { return extra(); }");
  add_to_project(
      "add_library(extra SHARED extra.c)\nadd_executable(tool tool.c)\ntarget_link_libraries(tool "
      "extra)\ninstall(TARGETS app tool)");
  recipe("bolt", R"({"stages": {"benchmark": null}})");
  EXPECT_TRUE(stops(run(), 4, "broken-binary", "bin/tool would not start: libextra.so"));
  add_to_project("install(TARGETS extra)");
  recipe("bolt", R"({"stages": {"benchmark": null, "install": {"gates": {"max_glibc": "2.2"}}}})");
  EXPECT_TRUE(stops(run(), 4, "over-limit", "max_glibc is 2.2"));
  recipe("bolt", R"({"stages": {"benchmark": null, "install": {"gates": {"max_size": 1000}}}})");
  EXPECT_TRUE(stops(run(), 4, "over-limit", "max_size is 1000"));
  EXPECT_FALSE(fs::exists(path("work/install")));
}

TEST_F(Audit, AnInstallScriptIsTrackedAndItsErrorCounts) {
  write("part.cmake", R"(file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/data.txt" DESTINATION "${PREFIX}/share"))");
  add_to_project(R"cmake(install(TARGETS app)
install(CODE "execute_process(COMMAND ${CMAKE_COMMAND} -DPREFIX=\${CMAKE_INSTALL_PREFIX} -P ${CMAKE_SOURCE_DIR}/part.cmake)"))cmake");
  recipe("bolt", no_benchmark);
  EXPECT_TRUE(stops(run(), 1, "tool-failed", "an install rule failed"));
  for (const char* text : {"first", "second"}) {
    write("data.txt", text);
    ASSERT_TRUE(passes(run()));
    EXPECT_EQ(read_file(path("work/install/share/data.txt")), text);
  }
}

TEST_F(Audit, AFeatureThatOnlyTheDefaultCompilerHasAndABuildWithoutOptimizationAreNamed) {
  add_to_project(
      "include(CheckIncludeFile)\ncheck_include_file(quadmath.h HAVE_QUADMATH)\nset(CMAKE_C_FLAGS_RELEASE \"\")");
  recipe("bolt", no_benchmark);
  EXPECT_TRUE(stops(run(), 4, "lost-feature"));
  recipe("bolt", R"({"stages": {"benchmark": null, "install": {"gates": {"same_install": false}}}})");
  const Outcome outcome = run();
  EXPECT_TRUE(passes(outcome, {"lost-feature", "unoptimized-build"}));
  EXPECT_THAT(text_of(outcome.findings()), HasSubstr("quadmath.h"));
}

TEST_F(Audit, ABuiltInInstallsAnEarlierStageIfItsLastIsSlower) {
  const auto chosen_with = [&](const std::string& install) {
    write("recipe.json", R"json({"version": 1, "extends": "pgo-bolt", "project": {"targets": ["app"]}, "workloads": {
      "train": {"run": ["${binary}", "work", "50000"]},
      "test": {"shell": "\"$PGO_BINARY\" work 9; case $PGO_BUILD in */pgo/*) echo speed 3;; *) echo speed 2;; esac"}},
      "stages": {"benchmark": {"rounds": 3, "score": {"pattern": "speed (.)"}}, "install": )json" +
                             install + "}}");
    const Outcome outcome = run();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const std::string chosen = outcome.stage("install")["metrics"]["chosen"].text();
    EXPECT_EQ(is_bolted(outcome.binary("install")), chosen == "bolt");
    return chosen + (has(codes_of(outcome.findings()), "other-stage-installed") ? ", and says so" : "");
  };
  EXPECT_EQ(chosen_with("{}"), "pgo, and says so");
  EXPECT_EQ(chosen_with(R"({"of": "bolt"})"), "bolt");
  EXPECT_EQ(chosen_with(R"({"of": ["bolt", "baseline"]})"), "baseline");
}

TEST_F(Audit, AToolThatRunsAwayIsStopped) {
  lean_recipe("bolt");
  copy_toolchain();
  replace_tool(
      "llvm-bolt",
      R"(case $* in *-data=*app*|*app*-data=*) yes 'error: unit at 0x12 is damaged' | head -c 40000000; exec sleep 100;; esac; exec $real "$@")");
  EXPECT_TRUE(stops(run(), 1, "tool-crashed", "llvm-bolt was stopped"));
  EXPECT_LT(fs::file_size(path("work/stages/bolt/logs/optimizing-app.log")), 100'000);
}

}  // namespace
}  // namespace pgo
