#include "driver/compiler/front_end_cache.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

class Cache : public InDirectory {
 protected:
  FrontEndCache cache() const { return FrontEndCache(path("cache")); }
  bool add(const std::string& key, std::string_view messages = "") const {
    return cache().add(key, write("parsed", "ten bytes."), messages);
  }
  void last_used(const std::string& key, int days_ago) const {
    fs::last_write_time(cache().bitcode(key), fs::file_time_type::clock::now() - std::chrono::days(days_ago));
  }
};

TEST_F(Cache, AnyChangedByteMakesAMiss) {
  cache().make_room(1000);
  ASSERT_TRUE(add("key", "a warning\n"));
  for (const auto& file : glob_files(path("cache"), "key.*")) {
    const std::string sound = read_file(file);
    for (size_t i = 0; i < sound.size(); ++i) {
      std::string damaged = sound;
      ++damaged[i];
      fs::remove(file);
      append_file(file, damaged);
      EXPECT_EQ(cache().find("key"), std::nullopt) << file << " " << i;
    }
    fs::remove(file);
    EXPECT_EQ(cache().find("key"), std::nullopt) << file;
    append_file(file, sound);
    EXPECT_EQ(cache().find("key"), "a warning\n");
  }
}

TEST_F(Cache, KeepsToItsLimit) {
  EXPECT_FALSE(add("before-any-room"));
  cache().make_room(25);
  EXPECT_TRUE(add("a"));
  EXPECT_TRUE(add("b"));
  EXPECT_FALSE(add("c"));
}

TEST_F(Cache, DropsWhatLaterRunsDidNotUseButSurvivesAPause) {
  cache().make_room(1000);
  for (const auto& [key, days_ago] : {std::pair{"dead", 40}, {"recent", 33}, {"latest", 30}}) {
    ASSERT_TRUE(add(key));
    last_used(key, days_ago);
  }
  cache().make_room(1000);
  EXPECT_THAT(glob_files(path("cache"), "dead.*"), IsEmpty());
  EXPECT_TRUE(cache().find("recent"));
  EXPECT_TRUE(cache().find("latest"));
}

}  // namespace
}  // namespace pgo
