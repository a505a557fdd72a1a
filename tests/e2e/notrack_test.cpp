// The script that hides the prefix notrack from BOLT must change that prefix, and nothing that only looks like it.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Notrack : public DriverTest {
 protected:
  void assemble(std::string_view body, std::string_view after = "") const {
    write("f.s", fmt::format(".text\n.globl f\n.type f, @function\nf:\n{}\nret\n.size f, . - f\n{}\n"
                             ".section .note.GNU-stack, \"\", @progbits\n",
                             body, after));
    shell("cc -shared f.s -o 'the library.so' && chmod a-w 'the library.so'");
  }

  Outcome hide(const Environment& env = {}) const {
    return execute({"sh", script_, "hide", "the library.so", "copy"}, env);
  }
  std::string changed_bytes() const { return shell("cmp -l 'the library.so' copy | wc -l"); }

  std::string script_ = SOURCE_ROOT "/caches/export/notrack.sh";
};

TEST_F(Notrack, EachJumpGetsAStandInAndItsPrefixBack) {
  assemble("notrack jmp *%rax\nnotrack jmp *%r9\nnotrack jmp *8(,%rcx,8)\nnotrack call *%rdx");
  EXPECT_EQ(hide().out, "4\n");
  EXPECT_EQ(changed_bytes(), "4\n");
  EXPECT_NE(fs::status(path("copy")).permissions() & fs::perms::owner_write, fs::perms::none);
  ASSERT_EQ(execute({"sh", script_, "restore", "copy"}).status, 0);
  EXPECT_EQ(changed_bytes(), "0\n");
}

TEST_F(Notrack, TheLastByteOfAnotherInstructionStays) {
  assemble("cmp $0x3e, %al\njmp *%rax");
  EXPECT_EQ(hide().out, "0\n");
  EXPECT_EQ(changed_bytes(), "0\n");
}

TEST_F(Notrack, ATableBetweenFunctionsStays) {
  assemble("notrack jmp *%rax", ".byte 0x3e, 0xff, 0xe0, 0xf3, 0xff, 0xe0");
  EXPECT_EQ(hide().out, "1\n");
  ASSERT_EQ(execute({"sh", script_, "restore", "copy"}).status, 0);
  EXPECT_EQ(changed_bytes(), "0\n");
}

TEST_F(Notrack, AProgramThatHasTheStandInItselfIsLeftAlone) {
  assemble("notrack jmp *%rax\n.byte 0xf3, 0xff, 0xe0");
  EXPECT_EQ(hide().out, "0\n");
  EXPECT_EQ(changed_bytes(), "0\n");
}

TEST_F(Notrack, ADisassemblerThatFailsIsAnError) {
  assemble("notrack jmp *%rax");
  fs::permissions(write("bin/x86_64-linux-gnu-objdump", "#!/bin/sh\nexit 1\n"), fs::perms::owner_all);
  const Outcome outcome = hide({{"PATH", path("bin").string() + ":/usr/bin"}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::HasSubstr("apt install binutils"));
}

}  // namespace
}  // namespace pgo
