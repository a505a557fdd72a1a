#include "driver/build_system/wrapped/wanted_names.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

Strings taken_by(const std::string& script, Strings names, const std::string& script_name = "Makefile") {
  WantedNames wanted;
  wanted.add_script(script_name, script);
  std::erase_if(names, [&](const std::string& name) { return !wanted.may_take(name); });
  return names;
}

TEST(WantedNames, AreThoseOfAMakefilesWildcards) {
  EXPECT_THAT(taken_by("A = $(wildcard $(TOP)/msg.* msg_*)\n%.h: %.def\ninstall:\n\tcp *.[1-9] $(wildcard *.y)\n",
                       {"msg.en", "msg_de", "a.def", "app.1", "parse.y", "run.log", "out.bin"}),
              ElementsAre("msg.en", "msg_de", "a.def", "app.1", "parse.y"));
}

TEST(WantedNames, GoByTheEndingAfterAVariable) {
  EXPECT_THAT(taken_by("cat $(NAME)_*.txt $$x*.def", {"a_b.txt", "c.def", "run.log"}), ElementsAre("a_b.txt", "c.def"));
}

TEST(WantedNames, AreNotThoseOfAShellsCase) {
  EXPECT_THAT(taken_by("case $1 in\n  *-*) echo $* ;;\n  [abc]*) ;;\n  *) ;;\nesac\ncase $2 in *) ;; esac\n",
                       {"a-b.log", "result"}),
              IsEmpty());
}

TEST(WantedNames, OneWildcardMayTakeEveryFile) {
  EXPECT_THAT(taken_by("ALL = $(wildcard *)\n", {"run.log", "x"}), ElementsAre("run.log", "x"));
}

TEST(WantedNames, AreAllButLogsIfAScriptPicksFilesFreely) {
  for (const char* script :
       {"A = $(wildcard *.$(EXT))", "for f in *.$ext; do", "A = $(wildcard */manifest)", "for d in */; do",
        "for name in os.listdir(top):", "glob.glob('*')", "Path('.').rglob(\"*\")", "A = $(shell find . -type f)",
        "A = $(shell ls)", "\tls | sort > $@", "\ttar cf $@ ."})
    EXPECT_THAT(taken_by(script, {"new.xyz", "more/x", "run.log"}), ElementsAre("new.xyz", "more/x")) << script;
}

TEST(WantedNames, AreNotWidenedByRulesThatTidyUp) {
  for (const char* script :
       {"\t-rm -f *.$(OBJEXT)", "\t$(RM) *.$(O)", "\tfind . -name '*.o' -print", "# ls | wc", "\t$(CC) $*$(EXE)",
        "\tcp app $(PREFIX)/bin/.", "dist:\n\ttar cf a.tar .", "distcleancheck_listfiles = find . -type f -print"})
    EXPECT_THAT(taken_by(script, {"new.xyz"}), IsEmpty()) << script;
  EXPECT_THAT(taken_by("case $f in *.$ac_ext) ;; esac", {"new.xyz"}, "configure"), IsEmpty());
}

TEST(WantedNames, IncludeMoreOfAKindThatTheBuildHasRead) {
  WantedNames wanted;
  wanted.add_input("one.tbl");
  wanted.add_input("data/two.bin");
  EXPECT_TRUE(wanted.may_take("three.tbl"));
  EXPECT_TRUE(wanted.may_take("data/four"));
  EXPECT_FALSE(wanted.may_take("out.bin"));
}

}  // namespace
}  // namespace pgo
