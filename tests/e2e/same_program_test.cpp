// What LTO, or clang in the place of the user's GCC, would change in a program where no benchmark looks.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class SameProgram : public DriverTest {
 protected:
  // `rules` are Make's, and `files` is what they make and install into bin.
  Outcome install(const char* toolchain, const std::string& files, const std::string& rules) const {
    write("p/Makefile",
          fmt::format(
              "CFLAGS = -O2\nCXXFLAGS = -O2\nall: {0}\ninstall: all\n\tinstall -D -t $(DESTDIR)$(PREFIX)/bin {0}\n{1}",
              files, rules));
    write("recipe.json",
          fmt::format(R"({{"version": 1, "toolchain": "own", "project": {{"source": "p", "targets": ["app"]}},
        "stages": {{"as-is": {{"kind": "build", "as_is": true}}, "lto": {{"kind": "build", "toolchain": "{}", "lto": "thin"}},
                   "install": {{"kind": "install", "of": "lto", "against": "as-is"}}}}}})",
                      toolchain));
    return driver({"run", "recipe.json", "--json", "--work-dir", "work"});
  }
};

constexpr const char* with_a_library =
    "app: app.o libx.so\n\t$(CXX) app.o -L. -lx -o $@\nlibx.so: x.o\n\t$(CXX) -shared $^ -o $@\n"
    "x.o: CFLAGS += -fPIC\nx.o: CXXFLAGS += -fPIC\n";

TEST_F(SameProgram, MayReplaceAFunctionOfItsLibrary) {
  write("p/x.c", "int hook(void) { return 1; }\nint ask(void) { return hook(); }\n");
  write("p/app.c", "int ask(void);\nint hook(void) { return 7; }\nint main(void) { return ask(); }\n");
  ASSERT_TRUE(passes(install("rival", "app libx.so", with_a_library)));
  EXPECT_EQ(execute({path("work/install/bin/app")}).status, 7);

  ASSERT_TRUE(passes(
      install("rival", "app libx.so", with_a_library + std::string("x.o: CFLAGS += -fno-semantic-interposition\n"))));
  EXPECT_EQ(execute({path("work/install/bin/app")}).status, 1);
}

TEST_F(SameProgram, NeedsALibraryOnlyIfItOrAnotherUsesIt) {
  write("p/x.c", "const char* zlibVersion(void);\nint ask(void) { return zlibVersion() == 0; }\n");
  write("p/app.c", "int ask(void);\nint main(void) { return ask(); }\n");
  write("p/idle.c", "int main(void) { return 0; }\n");
  const std::string rules =
      "app: app.o libx.so\n\t$(CC) app.o -L. -lx -lz -o $@\nlibx.so: x.c\n\t$(CC) -O2 -fPIC -shared $^ -o $@\n"
      "idle: LDLIBS = -lz\n";
  ASSERT_TRUE(passes(install("rival", "app idle libx.so", rules)));
  EXPECT_EQ(execute({path("work/install/bin/app")}).status, 0);
  EXPECT_THAT(shell("readelf -d work/install/bin/idle"), Not(HasSubstr("libz")));
}

TEST_F(SameProgram, KeepsAnAllocatorThatOnlyItsBuildLinks) {
  write("p/app.c", "#include <stdlib.h>\nvoid* volatile kept;\nint main(void) { return !(kept = malloc(9)); }\n");
  EXPECT_TRUE(
      passes(install("rival", "app", "LDLIBS = $(if $(findstring clang,$(CC)),-ljemalloc)\n"), {"install-differs"}));
  EXPECT_THAT(shell("readelf -d work/install/bin/app"), HasSubstr("libjemalloc"));
}

TEST_F(SameProgram, MayUseALibraryOnlyInCodeThatLtoRemoves) {
  write("p/x.c", "const char* zlibVersion(void);\nint ask(void) { return zlibVersion() == 0; }\n");
  write("p/app.c", "int main(void) { return 0; }\n");
  EXPECT_TRUE(passes(install("rival", "app", "app: app.o x.o\nLDLIBS = -lz\n")));
}

TEST_F(SameProgram, StillHasTheTemplatesOfItsLibraryInlined) {
  write("p/x.cpp", "#include <vector>\nint last(const std::vector<int>& all) { return all[all.size() - 1]; }\n");
  write("p/app.c", "int main(void) { return 0; }\n");
  ASSERT_TRUE(passes(install("rival", "app libx.a", "libx.a: x.o\n\tar rc $@ $^\nx.o: CXXFLAGS += -fPIC\n")));
  EXPECT_THAT(shell("nm -C work/install/bin/libx.a"), Not(HasSubstr("::size()")));
}

TEST_F(SameProgram, HasTheTemplatesThatGccsUsersLinkTo) {
  write("p/x.hpp",
        "#include <type_traits>\ntemplate <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0> T twice(T);\n"
        "struct Shape { Shape(); virtual int corners() = 0; };\n");
  write("p/x.cpp",
        "#include \"x.hpp\"\ntemplate <class T, std::enable_if_t<std::is_integral_v<T>, int>> T twice(T x) { return 2 "
        "* x; }\n"
        "template int twice(int);\nShape::Shape() {}\n");
  write("p/app.cpp", "#include \"x.hpp\"\nint main() { return twice(0); }\n");
  const Outcome outcome =
      install("rival", "app libx.so", with_a_library + std::string("CXXFLAGS += -std=c++17\nLDLIBS = -lstdc++\n"));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  shell("g++ p/app.cpp -Lwork/install/bin -lx -o user");
}

TEST_F(SameProgram, RoundsEachProductInStandardC) {
  write("p/app.c",
        "__attribute__((target(\"fma\"))) double cross(double a, double b) { return a * b - b * a; }\n"
        "int main(int argc, char** argv) { return argv == 0 && cross(argc, 0.1) > 0; }\n");
  ASSERT_TRUE(passes(install("rival", "app", "CFLAGS += -std=c11\nLDFLAGS = -Wl,-u,cross\n")));
  EXPECT_THAT(shell("objdump --disassemble=cross work/install/bin/app"),
              AllOf(HasSubstr("vmulsd"), Not(HasSubstr("vfm"))));
}

TEST_F(SameProgram, RegistersItsPartsInTheOrderOfTheLink) {
  write("p/list.hpp",
        "#include <iostream>\n#include <string>\ninline std::string& list() { static std::string all; return all; }\n");
  for (const char* name : {"a", "b", "c"})
    write(fmt::format("p/{}.cpp", name),
          fmt::format("#include \"list.hpp\"\nstatic auto& added = list() += \"{}\";\n", name));
  write("p/app.cpp",
        "#include \"list.hpp\"\nstd::string own(40, 'x'), more = own + own;\n"
        "[[gnu::cold]] void die();\nint check(int bad) { if (bad) die(); return 0; }\nint main() { std::cout << "
        "list(); }\n");
  append_file(path("p/c.cpp"), "void die() { std::terminate(); }\n");
  const Outcome outcome = install("own", "app", "app: app.o a.o b.o c.o\n\t$(CXX) $^ -o $@\n");
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(shell("work/install/bin/app"), "abc");
  EXPECT_THAT(outcome.stage("lto")["metrics"]["without_lto"].keys(), testing::SizeIs(3));
}

TEST_F(SameProgram, IsRefusedIfItsPlugInsNoLongerShareAVariable) {
  write("p/app.c", "int main(void) { return 0; }\n");
  write("p/plug.cpp", "inline int& last() { static int id; return id; }\nint next() { return ++last(); }\n");
  EXPECT_TRUE(stops(install("rival", "app a.so b.so", "%.so: plug.cpp\n\t$(CXX) -O2 -fPIC -shared $< -o $@\n"), 4,
                    "install-differs", "shared between plug-ins"));
}

TEST_F(SameProgram, MayHaveLinkedLibrariesThatShareOne) {
  write("p/app.c", "int a(void), b(void);\nint main(void) { return a() + b(); }\n");
  write("p/part.cpp",
        "inline int& last() { static int id; return id; }\nextern \"C\" int NAME() { return ++last(); }\n");
  ASSERT_TRUE(passes(install("rival", "app liba.so libb.so",
                             "app: app.c liba.so libb.so\n\t$(CC) -O2 $< -L. -la -lb -o $@\n"
                             "lib%.so: part.cpp\n\t$(CXX) -O2 -DNAME=$* -fPIC -shared $< -o $@\n")));
  EXPECT_EQ(execute({path("work/install/bin/app")}).status, 3);
}

TEST_F(SameProgram, IsRefusedIfItsArchiveLacksAFunction) {
  write("p/app.c", "int main(void) { return 0; }\n");
  write("p/x.c", "int base(void) { return 1; }\n#if __GNUC__ >= 6\nint extra(void) { return 2; }\n#endif\n");
  EXPECT_TRUE(stops(install("rival", "app libx.a", "libx.a: x.o\n\tar rc $@ $^\n"), 4, "install-differs",
                    "lacks the symbol extra"));
}

}  // namespace
}  // namespace pgo
