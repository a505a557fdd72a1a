#include "driver/profile/source_map.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

constexpr const char* build = "/new/app/work/stages/pgo/build";

SourceMap map_to(const std::set<std::string>& profiled, const Paths& files) {
  BuildSources sources{"/new/app", build, {}};
  for (const auto& file : files) sources.files.insert(resolve("/new/app", file));
  return map_sources(profiled, sources);
}

TEST(SourceMap, NamesakesAreToldApartInAnotherCheckout) {
  // The old checkout has the name of one of its own directories.
  EXPECT_EQ(
      map_to({"/old/lib/util.c", "/old/lib/lib/util.c", "/old/lib/b/util.c"}, {"util.c", "lib/util.c", "b/util.c"}),
      (SourceMap{{"/old/lib/util.c", {"/new/app/util.c"}},
                 {"/old/lib/lib/util.c", {"/new/app/lib/util.c"}},
                 {"/old/lib/b/util.c", {"/new/app/b/util.c"}}}));
}

TEST(SourceMap, APathFromTheBuildDirectoryIsAGeneratedFile) {
  const std::string generated = fmt::format("{}/parser.c", build);
  EXPECT_EQ(map_to({"/old/parser.c", "./parser.c"}, {"parser.c", generated}),
            (SourceMap{{"/old/parser.c", {"/new/app/parser.c"}}, {"./parser.c", {generated}}}));
}

TEST(SourceMap, AGeneratedFileIsNotTakenForTheSourceOfItsName) {
  const std::string generated = fmt::format("{}/gen/parser.c", build);
  EXPECT_EQ(map_to({"/old/gen/parser.c", "/w/stages/instrumented/build/gen/parser.c"}, {"gen/parser.c", generated}),
            (SourceMap{{"/old/gen/parser.c", {"/new/app/gen/parser.c"}},
                       {"/w/stages/instrumented/build/gen/parser.c", {generated}}}));
}

TEST(SourceMap, ProfilesOfSeveralPlacesAddUp) {
  EXPECT_EQ(map_to({"/ci/src/a.c", "/new/app/src/a.c", "src/a.c"}, {"src/a.c"}).size(), 3);
}

TEST(SourceMap, ADeletedFileStandsForNothingAndAMovedOneIsFound) {
  EXPECT_EQ(map_to({"/old/a/util.c", "/old/b/util.c", "/old/gone.c", "/old/x/moved.c"}, {"b/util.c", "y/moved.c"}),
            (SourceMap{{"/old/b/util.c", {"/new/app/b/util.c"}}, {"/old/x/moved.c", {"/new/app/y/moved.c"}}}));
}

TEST(SourceMap, ABareNameServesEachNamesakeThatHasNoProfileOfItsOwn) {
  EXPECT_THAT(map_to({"util.c"}, {"a/util.c", "b/util.c"}).at("util.c"),
              ElementsAre("/new/app/a/util.c", "/new/app/b/util.c"));
  EXPECT_THAT(map_to({"util.c", "b/util.c"}, {"util.c", "b/util.c"}).at("util.c"), ElementsAre("/new/app/util.c"));
}

TEST(SourceMap, APathThatACompilerCacheMadeRelativeStays) {
  EXPECT_THAT(map_to({"../../../../a.c"}, {"a.c"}).at("../../../../a.c"), ElementsAre("../../../../a.c"));
}

}  // namespace
}  // namespace pgo
