#include "driver/util/guardian.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Guardians = InDirectory;

TEST_F(Guardians, UndoAChangeThatFailsInAnyWay) {
  const auto apply = [&] {
    write("half", "");
    throw std::runtime_error("the reason");
  };
  const Guardian::Steps steps{apply, [] {}, [&] { fs::remove(path("half")); }};
  EXPECT_THAT([&] { const Guardian guardian(steps); },
              testing::ThrowsMessage<std::system_error>(HasSubstr("the reason")));
  EXPECT_FALSE(is_file(path("half")));
}

}  // namespace
}  // namespace pgo
