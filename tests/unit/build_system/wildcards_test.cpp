#include "driver/build_system/wrapped/wildcards.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

TEST(Wildcards, AreFoundInEachSpelling) {
  EXPECT_THAT(wildcards_in("A = $(wildcard $(TOP)/msg.* msg_*)\n%.h: %.def\ninstall:\n\tcp *.[1-9] $(wildcard *.y)\n"),
              testing::UnorderedElementsAre("msg.*", "msg_*", "*.h", "*.def", "*.[1-9]", "*.y"));
}

TEST(Wildcards, AVariableMayStandBeforeOne) {
  EXPECT_THAT(wildcards_in("cat $(NAME)_*.txt $$x*.def"), testing::IsSupersetOf({"*.txt", "*.def"}));
}

TEST(Wildcards, ThoseOfAScriptsCaseAreLeftOut) {
  EXPECT_THAT(wildcards_in("case $1 in\n  *-*) echo $* ;;\n  [abc]*) ;;\n  *) ;;\nesac\ncase $2 in *) ;; esac\n"),
              IsEmpty());
}

TEST(Wildcards, OneMayTakeEveryFile) { EXPECT_THAT(wildcards_in("ALL = $(wildcard *)\n"), ElementsAre("*")); }

}  // namespace
}  // namespace pgo
