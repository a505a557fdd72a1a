// CMake projects that count on its default generator, and on a plain `make install`.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class SmallCmake : public DriverTest {
 protected:
  void write_project(const std::string& more) const {
    write("main.c", "int puts(const char*);\nchar* tag(void);\nint main(void) { return puts(tag()) < 0; }\n");
    write("dep/tag.c", "char* tag(void) { return \"one\"; }\n");
    write("CMakeLists.txt",
          "cmake_minimum_required(VERSION 3.21)\nproject(tag C)\nadd_executable(app main.c)\ninstall(TARGETS app)\n" +
              more);
    write("recipe.json", R"({"version": 1, "project": {"targets": ["app"]},
        "stages": {"build": {"kind": "build"}, "install": {"kind": "install", "of": "build"}}})");
  }
};

TEST_F(SmallCmake, ALibraryNeedNotBeADeclaredByproduct) {
  write_project(R"(include(ExternalProject)
ExternalProject_Add(dep SOURCE_DIR ${CMAKE_SOURCE_DIR}/dep BINARY_DIR ${CMAKE_BINARY_DIR}/made INSTALL_COMMAND "")
add_dependencies(app dep)
target_link_libraries(app ${CMAKE_BINARY_DIR}/made/libdep.a))");
  write("dep/CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(dep C)\nadd_library(dep tag.c)\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("work/install/bin/app"), "one\n");
}

TEST_F(SmallCmake, ACommandMayNameMakeByItsVariable) {
  write_project(
      "add_custom_command(OUTPUT tag.c COMMAND $(MAKE) -f ${CMAKE_SOURCE_DIR}/dep/rules VPATH=${CMAKE_SOURCE_DIR})\n"
      "target_sources(app PRIVATE tag.c)\n");
  write("dep/rules", "tag.c: dep/tag.c\n\tcp $< $@\n");
  ASSERT_TRUE(passes(run()));
  add_to_project("# This has it configured again.");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("work/install/bin/app"), "one\n");
}

TEST_F(SmallCmake, AnInstalledDirectoryHasWhatADefaultTargetPutsThere) {
  write_project(R"(target_sources(app PRIVATE dep/tag.c)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/locale)
add_custom_target(translations ALL touch locale/de.mo)
install(DIRECTORY ${CMAKE_BINARY_DIR}/locale DESTINATION share))");
  ASSERT_TRUE(passes(run()));
  EXPECT_TRUE(is_file(path("work/install/share/locale/de.mo")));
}

TEST_F(SmallCmake, InstallCodeWithoutDestdirWorksOnTheInstalledFiles) {
  write_project(R"cmake(target_sources(app PRIVATE dep/tag.c)
install(FILES main.c DESTINATION man)
install(CODE [[execute_process(COMMAND ln -s app alias WORKING_DIRECTORY ${CMAKE_INSTALL_PREFIX}/bin)
               execute_process(COMMAND gzip ${CMAKE_INSTALL_PREFIX}/man/main.c)]]))cmake");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("cd work/install && bin/alias && ls man"), "one\nmain.c.gz\n");
}

TEST_F(SmallCmake, AStagedLinkToTheUsersFilesIsNotFollowed) {
  const TemporaryDirectory opt;
  const fs::path data = write(opt.path() / "app-1.0/user.db", "mine");
  write_project(fmt::format(R"cmake(target_sources(app PRIVATE dep/tag.c)
set(CMAKE_INSTALL_PREFIX {0}/app CACHE PATH "" FORCE)
install(FILES main.c DESTINATION {0}/app-1.0)
install(CODE [[file(CREATE_LINK {0}/app-1.0 $ENV{{DESTDIR}}{0}/app SYMBOLIC)]]))cmake",
                            opt.path().string()));
  EXPECT_TRUE(passes(run(), {"foreign-file"}));
  EXPECT_EQ(read_file(data), "mine");
  EXPECT_FALSE(fs::exists(path("work/install/user.db")));
}

}  // namespace
}  // namespace pgo
