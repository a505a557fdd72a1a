// The pages of docs/findings.md, as compiled into the program.
#pragma once

#include "driver/util/text.hpp"

namespace pgo {

struct Explanation {
  std::string code;
  std::string summary;  // the page's first line
  std::string page;     // Markdown
};

std::vector<Explanation> explanations();

}  // namespace pgo
