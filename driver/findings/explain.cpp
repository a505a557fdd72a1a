#include "driver/findings/explain.hpp"

#include "driver/util/resources.hpp"

namespace pgo {

std::vector<Explanation> explanations() {
  std::vector<Explanation> pages;
  bool in_page = false;
  for (const auto line : split_lines(embedded_files().at("docs/findings.md"))) {
    if (line.starts_with("### ")) {
      pages.push_back({std::string(line.substr(4)), "", ""});
      in_page = true;
    } else if (line.starts_with("## ")) {
      in_page = false;
    } else if (in_page) {
      if (pages.back().summary.empty()) pages.back().summary = line;
      pages.back().page.append(line).append("\n");
    }
  }
  return pages;
}

}  // namespace pgo
