#include "driver/formats/gcov.hpp"

#include <random>

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

constexpr const char* profile_text =
    ":gcc-profile 1 1110585898 1000\nobject main\nfunction 12 32 47 main\ncounters 27328512 1 1000 1 1\n"
    "counters 27852800 1000 1 858761054 1000\nend\n";

class GccProfiles : public InDirectory {
 protected:
  GcovProfile whole() const { return GcovProfile::load(write("whole", profile_text)); }
  std::string gcda() const { return whole().gcda_of(whole().objects.at("main")); }

  Strings codes_of_reading(const std::string& bytes) const {
    return codes_of(findings_of([&] {
      GcovProfile profile;
      profile.add_gcda(write("main.gcda", bytes), path("none.gcno"), "main");
      profile.add(GcovProfile(profile));
    }));
  }
};

TEST_F(GccProfiles, CountsSurviveTheWayThroughAGcdaFileAndTakeTheirWeight) {
  GcovProfile once;
  once.add_gcda(write("main.gcda", gcda()), path("none.gcno"), "main");
  GcovProfile read;
  read.add(once, 3);
  EXPECT_THAT(read.objects.at("main").at(0).counters.at(27328512), ElementsAre(3, 3000, 3, 3));
}

TEST_F(GccProfiles, AGarbledGcdaFileIsReadOrRefusedAsAProfile) {
  const std::string good = gcda();

  size_t refused = 0;
  for (unsigned round = 0; round < 500; ++round) {
    std::mt19937 random(round);
    std::string bytes = good.substr(0, round % 4 == 0 ? random() % good.size() : good.size());
    if (!bytes.empty()) bytes[random() % bytes.size()] = static_cast<char>(random());
    const Strings codes = codes_of_reading(bytes);
    refused += codes.size();
    EXPECT_THAT(codes, testing::IsSubsetOf({"corrupt-profile", "profile-version-mismatch"})) << round;
  }
  EXPECT_GT(refused, 100);
}

TEST_F(GccProfiles, ATextThatIsCutShortIsAlwaysNoticed) {
  const std::string text = profile_text;
  for (size_t size = 0; size + 1 < text.size(); ++size) {
    EXPECT_THAT(codes_of(findings_of([&] { GcovProfile::load(write("cut", text.substr(0, size))); })),
                ElementsAre("corrupt-profile"))
        << size;
  }
}

TEST(GcovNames, AnObjectWithAnUnusualEndingFindsItsOwnCountsOrElseThoseThatGccNamed) {
  GcovProfile profile;
  profile.objects["y/util"] = {};
  EXPECT_EQ(profile.entry_for(gcov_name_of("y/util.os")), "y/util");
  profile.objects[gcov_name_of("y/util.os")] = {};
  EXPECT_NE(profile.entry_for(gcov_name_of("y/util.os")), profile.entry_for(gcov_name_of("y/util.o")));
}

}  // namespace
}  // namespace pgo
