#include "driver/build_system/wrapped/wildcards.hpp"

#include "driver/util/pattern.hpp"

namespace pgo {

std::set<std::string> wildcards_in(std::string_view text) {
  static const Pattern variable(R"(\$[({]\w+[)}])");
  static const Pattern word(R"([\w.+@?\[\]-]*[*%?\[][\w.+@?*%\[\]-]*)");
  // A script's `case` is full of patterns such as *-* and [a-z]*, which would match any log.
  static const Pattern is_specific(R"(^[^[]*\w\w|\][^[]*\w\w[^\]]*$|\*\.[\w\[?])");
  static const Pattern takes_all(R"((wildcard|\bfor \w+ in|\bcat|\bls) +(\./)?\*(\.\*)? *[);>])");
  if (takes_all.is_in(text)) return {"*"};
  std::set<std::string> patterns;
  const std::string plain = variable.replace_all(std::string(text), "");
  for (const auto& match : word.find_all(plain)) {
    const std::string pattern = replace_all(match[0], "%", "*");
    if (!is_specific.is_in(pattern)) continue;
    patterns.insert(pattern);
    // What stood before it may have been a part of a variable or of a regular expression.
    if (const size_t ending = pattern.rfind("*.");
        ending != std::string::npos && is_specific.is_in(pattern.substr(ending)))
      patterns.insert(pattern.substr(ending));
  }
  return patterns;
}

}  // namespace pgo
