#include "driver/project/compiler_call.hpp"

#include "driver/util/shell.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using enum CompilerCall::Action;

CompilerCall call(std::string_view text) { return CompilerCall(shell_split(text)); }

TEST(CompilerCall, TellsWhatIsAsked) {
  EXPECT_EQ(call("-c a.c").action, compile);
  EXPECT_EQ(call("a.o b.o -lm").action, link);
  EXPECT_EQ(call("-x c++-header a.h -o a.h.gch").action, precompile);
  for (const char* text : {"--version", "-E a.c", "-MM a.c", "-x c - -o t", "-c a.S", "-print-prog-name=ld"})
    EXPECT_EQ(call(text).action, other) << text;
}

TEST(CompilerCall, TakesApartALinkThatCompiles) {
  const CompilerCall both = call("-O2 -include x.c -x c a.c sub/a.c lib.a -oapp -l m -Wl,-E");
  EXPECT_EQ(join(both.compile_arguments("sub/a.c", both.object_of("sub/a.c"), {"-flag"}), " "),
            "-O2 -include x.c -x c -flag -o app-a1.o -c sub/a.c");
  EXPECT_EQ(join(both.link_arguments(), " "), "-O2 -include x.c app-a.o app-a1.o lib.a -oapp -l m -Wl,-E");
}

}  // namespace
}  // namespace pgo
