#include "driver/workload/compile_database.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using CompileDatabase = InDirectory;

TEST_F(CompileDatabase, EachSourceCountsOnceAndNothingIsWrittenBesideIt) {
  const auto steps = read_compile_database(write("compile_commands.json",
                                                 "\xEF\xBB\xBF"
                                                 R"([
    {"directory": "/k", "file": "/k/b.c", "command": "ccache gcc -Wp,-MMD,.b.o.d -DA='\"x y\"' -c -o b.o b.c -O2"},
    {"directory": "/k", "file": "a.cpp", "arguments": ["c++", "-MD", "-MQ", "a.o", "-MF", "a.d", "-o", "a.o", "-c", "a.cpp"]},
    {"directory": "/k", "file": "b.c", "command": "gcc -fPIC -c b.c"},
    {"directory": "/k", "file": "c.S", "command": "gcc -c c.S"}])"));
  ASSERT_EQ(steps.size(), 2);
  EXPECT_THAT(steps[0].arguments, ElementsAre("c++", "-c", "a.cpp"));
  EXPECT_THAT(steps[1].arguments, ElementsAre("gcc", "-DA=\"x y\"", "-c", "-O2", "b.c"));
  EXPECT_EQ(steps[1].directory, "/k");
}

TEST_F(CompileDatabase, WhatIsNoneIsNamed) {
  EXPECT_THAT(text_of(findings_of([&] { read_compile_database(write("a.json", "[\n{")); })),
              HasSubstr("is not JSON (line 2"));
  EXPECT_THAT(text_of(findings_of([&] { read_compile_database(path("b.json")); })), HasSubstr("does not exist"));
}

}  // namespace
}  // namespace pgo
