// Debug information in each of its forms, through BOLT and the install.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class DebugInfo : public OnEachLlvm {
 protected:
  // Installs a BOLTed build, and removes all else.
  void install(const std::string& flags, const std::string& keys = "{}") const {
    add_to_project("install(TARGETS app)");
    recipe("bolt",
           fmt::format(
               R"({{"project": {{"defines": {{"CMAKE_BUILD_TYPE": "RelWithDebInfo"}}, "flags": {0}, "link_flags": {0}}},
                                   "stages": {{"benchmark": null, "install": {1}}}}})",
               flags, keys));
    ASSERT_TRUE(passes(run()));
    shell("mv work/install moved; rm -r work");
    EXPECT_TRUE(is_bolted(path("moved/bin/app")));
    EXPECT_LT(fs::file_size(path("moved/bin/app")), 100'000);
    EXPECT_THAT(shell("grep -rl \"$PWD/work/\" moved/bin || true"), IsEmpty());
    // The argument shows that more than the line tables has survived.
    EXPECT_THAT(shell("gdb -nx -batch -ex 'break counted' -ex run -ex backtrace --args moved/bin/app work 9 2>&1"),
                testing::ContainsRegex("#0 [^\n]*counted \\(n=[^\n]*work.c:4\n#1 [^\n]*work.c:16\n#2 [^\n]*app.c:69"));
  }
  std::string sections(const std::string& file) const { return shell("llvm-readelf -SW moved/bin/" + file); }
};
RUN_ON_EACH_LLVM(DebugInfo);

TEST_P(DebugInfo, Plain) { install("[]"); }

TEST_P(DebugInfo, Compressed) {
  install(R"(["-gz"])");
  EXPECT_THAT(sections("app"), testing::ContainsRegex("debug_info [^\n]* C "));
}

TEST_P(DebugInfo, SplitDwarf) { install(R"(["-gsplit-dwarf"])"); }

TEST_P(DebugInfo, InAFileOfTheProjectsOwn) {
  add_to_project(R"(add_custom_command(TARGET app POST_BUILD COMMAND ${CMAKE_OBJCOPY} --only-keep-debug app app.dbg
  COMMAND ${CMAKE_OBJCOPY} --strip-debug --add-gnu-debuglink=app.dbg app)
install(FILES ${CMAKE_BINARY_DIR}/app.dbg DESTINATION bin/.debug))");
  install("[]");
  EXPECT_THAT(sections("app"), Not(HasSubstr(".debug_info")));
}

TEST_P(DebugInfo, SplitOffByTheDriver) {
  install("[]", R"({"debug": "split", "strip": true})");
  EXPECT_THAT(sections("app"), AllOf(Not(HasSubstr(".debug_info")), Not(HasSubstr(".symtab"))));
  EXPECT_THAT(sections("app.debug"), HasSubstr(".debug_info"));
}

}  // namespace
}  // namespace pgo
