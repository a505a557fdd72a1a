// For tests of every kind.
#pragma once

#include <gmock/gmock.h>

#include "driver/findings/finding.hpp"

namespace pgo {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline Json json(std::string text) { return parse_json(std::move(text)).value; }
// On loopback.
int free_port();

Strings codes_of(const Findings& findings);
// "message | fix", a line for each.
std::string text_of(const Findings& findings);

// Each test gets a directory of its own.
class InDirectory : public testing::Test {
 protected:
  fs::path path(const fs::path& name = "") const { return resolve(directory_.path(), name); }
  fs::path write(const fs::path& name, std::string_view text) const;
  fs::path write_script(const fs::path& name, std::string_view text) const;

 private:
  TemporaryDirectory directory_;
};

}  // namespace pgo
