// Autotools and Meson projects, as their users leave them.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

// The program prints TAG.
class Configured : public DriverTest {
 protected:
  void SetUp() override {
    DriverTest::SetUp();
    shell("rm *.c *.h CMakeLists.txt");
    write("main.c", "#include \"tag.h\"\nint puts(const char*);\nint main(void) { return puts(TAG) < 0; }\n");
    write("tag.h", "");
    set_project("");
  }

  void set_project(const std::string& keys) const {
    write("recipe.json", fmt::format(R"({{"version": 1, "toolchain": "gcc", "project": {{{}"targets": ["app"]}},
        "stages": {{"build": {{"kind": "build"}}, "install": {{"kind": "install", "of": "build"}}}}}})",
                                     keys));
  }

  void write_autotools(const std::string& checks, const std::string& rules = "") const {
    write("configure.ac", "AC_INIT([app], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n" + checks +
                              "\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n");
    write("Makefile.am", "bin_PROGRAMS = app\napp_SOURCES = main.c\n" + rules);
  }

  void write_meson(const std::string& defaults, const std::string& tag) const {
    write("meson.build", fmt::format("project('app', 'c', default_options: [{}])\n"
                                     "executable('app', 'main.c', c_args: '-DTAG=\"@0@\"'.format({}), install: true)\n",
                                     defaults, tag));
  }

  std::string tag() const {
    const Outcome outcome = run();
    return outcome.status == 0 ? shell("work/install/bin/app") : outcome.err;
  }

  std::string first_recipe() const {
    const Outcome outcome = driver({"init", "--target", "app", "--train", "input"});
    return outcome.status == 0 ? read_file(path("pgo.json")) : outcome.err;
  }
};

TEST_F(Configured, InitTakesTheFeaturesOfTheUsersConfigure) {
  write_autotools(R"(AC_DEFINE([TAG], ["tag"]))");
  shell(
      "autoreconf -i && ./configure --prefix=/opt --enable-ssl --enable-debug --with-api-key=0123456789 '--with-name=a "
      "b'");
  EXPECT_THAT(first_recipe(), HasSubstr(R"("configure_args": ["--enable-ssl", "--with-name=a b"])"));
}

TEST_F(Configured, InitTakesTheFeaturesOfTheUsersMesonBuild) {
  write_meson("", "get_option('extra')");
  write("meson_options.txt", "option('extra', type: 'string', value: 'usual')\n");
  shell("CC=gcc meson setup build -Dextra=mine -Db_sanitize=address");
  EXPECT_THAT(first_recipe(), HasSubstr(R"("configure_args": ["-Dextra=mine"])"));
}

TEST_F(Configured, AHeaderWithTheUsersPrefixIsMadeAgain) {
  write_autotools("", "BUILT_SOURCES = tag.h\ntag.h: tag.h.in\n\tsed 's|@P@|$(prefix)|' $< > $@\n");
  write("tag.h.in", "#define TAG \"@P@\"\n");
  shell("rm tag.h && git init -q && git add . && echo '*' > .gitignore && autoreconf -i && ./configure && make");
  EXPECT_EQ(tag(), path("work/install\n"));
}

TEST_F(Configured, TheProjectsOwnAutogenRunsEvenIfItAlsoBuilds) {
  write_autotools("");
  write_script("autogen.sh", "echo '#define TAG \"2.5\"' > tag.h && autoreconf -i && ./configure && make");
  EXPECT_EQ(tag(), "2.5\n");
}

TEST_F(Configured, AScriptMayGoOnFromTheUsersConfigure) {
  write_autotools(R"(AC_DEFINE([TAG], ["tag"]))");
  set_project(R"("system": "script", "commands": {"build": "[ -f Makefile ] || ./configure; make"},)");
  shell("autoreconf -i && ./configure && make");
  EXPECT_EQ(tag(), "tag\n");
}

TEST_F(Configured, MesonKeepsTheProjectsOwnOptimization) {
  write_meson("'optimization=2'", "get_option('optimization')");
  EXPECT_EQ(tag(), "2\n");
}

TEST_F(Configured, MesonFindsAFileThatAnArgumentNamesAndInstallsMoreThanItsGoals) {
  write_meson("", "meson.get_external_property('tag')");
  append_file(path("meson.build"), "executable('other', 'main.c', c_args: '-DTAG=\"\"', install: true)\n");
  write("native.ini", "[properties]\ntag = 'native'\n");
  set_project(R"("configure_args": ["--native-file", "native.ini"], "goals": ["app"],)");
  EXPECT_EQ(tag(), "native\n");
  EXPECT_TRUE(is_file(path("work/install/bin/other")));
}

TEST_F(Configured, TheVersionOfARepositoryInsideFollowsItsTags) {
  write_meson("", "run_command('git', '-C', 'inner', 'describe', '--tags', check: true).stdout().strip()");
  const std::string commit =
      "git -C inner -c user.name=a -c user.email=a@b commit -q --allow-empty -m x && git -C inner tag ";
  shell("git init -q inner && " + commit + "v1");
  ASSERT_EQ(tag(), "v1\n");
  shell(commit + "v2");
  EXPECT_EQ(tag(), "v2\n");
}

}  // namespace
}  // namespace pgo
