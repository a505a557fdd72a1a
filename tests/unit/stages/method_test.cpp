#include "stages/train/method.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

// A machine on which the named methods fail.
Obstacles lacking(const Strings& methods) {
  return [methods](Method method) {
    return has(methods, to_string(method)) ? fmt::format("no {}", to_string(method)) : "";
  };
}

TEST(Method, AutoTakesTheBestThatWorksAndSaysWhy) {
  const auto chosen = [](ProfileKind kind, const Strings& missing) {
    return choose_method(Method::automatic, kind, lacking(missing));
  };
  EXPECT_EQ(chosen(ProfileKind::sample, {}).method, Method::branches);
  EXPECT_EQ(chosen(ProfileKind::sample, {"branches"}).method, Method::steps);
  EXPECT_EQ(chosen(ProfileKind::bolt, {}).method, Method::branches);
  EXPECT_EQ(chosen(ProfileKind::bolt, {"branches"}).method, Method::instrument);
  const Choice small_machine = chosen(ProfileKind::bolt, {"branches", "instrument"});
  EXPECT_EQ(small_machine.method, Method::steps);
  EXPECT_EQ(small_machine.reason, "no branches; no instrument");
}

TEST(Method, AutoNeverFallsBackOnAddresses) {
  const Findings findings =
      findings_of([] { choose_method(Method::automatic, ProfileKind::sample, lacking({"branches", "steps"})); });
  EXPECT_THAT(codes_of(findings), ElementsAre("no-branch-records"));
  EXPECT_THAT(text_of(findings), HasSubstr("\"samples\" (weaker)"));
}

}  // namespace
}  // namespace pgo
