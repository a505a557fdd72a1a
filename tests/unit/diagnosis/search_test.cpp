#include "driver/diagnosis/search.hpp"

#include <bit>
#include <cmath>

#include "driver/diagnosis/repeat_script.hpp"
#include "driver/util/shell.hpp"
#include "tests/unit/property.hpp"

namespace pgo {
namespace {

Strings numbered(size_t count) {
  Strings items;
  for (size_t i = 0; i < count; ++i) items.push_back(fmt::format("{:04}", i));
  return items;
}

TEST(Search, FindsExactlyThePlantedItemsInLogarithmicTrials) {
  check_property([] {
    const Strings items = numbered(*rc::gen::resize(100, rc::gen::inRange<size_t>(1, 2000)));
    std::set<std::string> planted;
    for (int i = *rc::gen::resize(100, rc::gen::inRange(1, 4)); i > 0; --i) planted.insert(*rc::gen::elementOf(items));
    size_t trials = 0;
    const auto found = minimal_failing_subset(items, [&](const Strings& chosen) {
      ++trials;
      return std::ranges::all_of(planted, [&](const std::string& item) { return has(chosen, item); });
    });
    RC_ASSERT(found.value_or(Strings{}) == Strings(planted.begin(), planted.end()));
    RC_ASSERT(trials <= planted.size() * (std::bit_width(items.size()) + 1));
  });
}

TEST(Search, OfTwoSeparateFaultsItNamesOne) {
  const auto fails = [](const Strings& chosen) { return has(chosen, "0007") || has(chosen, "0042"); };
  EXPECT_EQ(minimal_failing_subset(numbered(100), fails), Strings{"0007"});
}

TEST(Search, BlamesNothingIfItFailsAnywayAndGivesUpIfItTakesTooMany) {
  EXPECT_EQ(minimal_failing_subset(numbered(100), [](const Strings&) { return true; }), Strings{});
  EXPECT_EQ(minimal_failing_subset(numbered(100), [](const Strings& chosen) { return chosen.size() > 20; }),
            std::nullopt);
}

TEST(Search, ARarerFailureNeedsMorePasses) {
  EXPECT_EQ(passes_needed(20, 20), 1);
  for (const size_t failures : {2, 5, 10, 19})
    EXPECT_LT(std::pow(1 - (static_cast<double>(failures) / 20), passes_needed(failures, 20)), 0.001) << failures;
  EXPECT_GT(passes_needed(2, 20), passes_needed(10, 20));
}

TEST(RepeatScript, RelocatesPathsInsideQuotesToo) {
  RepeatScript script("why");
  script.make_variable("/my llvm", "LLVM_BIN");

  script.relocate("/w", "run");
  script.add(shell_join({"/my llvm/clang", "/w/a.c", "-o", "/w/b c"}));
  EXPECT_THAT(script.text(), HasSubstr(R"(''"$LLVM_BIN"'/clang' "$here"/run/a.c -o ''"$here"'/run/b c')"));
}

TEST(RepeatScript, LeavesAPathThatOnlyStartsAlike) {
  RepeatScript script("why");
  script.relocate("/w", "run");
  script.add("cat /work/x /w-data /w");
  EXPECT_THAT(script.text(), HasSubstr(R"(cat /work/x /w-data "$here"/run)"));
}

}  // namespace
}  // namespace pgo
