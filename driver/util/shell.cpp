#include "driver/util/shell.hpp"

#include <algorithm>
#include <cctype>

#include "driver/util/command.hpp"

namespace pgo {

std::string shell_quote(std::string_view word) {
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_-+=/.,:@%", {&c, 1});
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  return "'" + replace_all(word, "'", R"('\'')") + "'";
}

std::string shell_join(const Strings& words) {
  Strings quoted;
  for (const auto& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

Strings shell_split(std::string_view text) {
  Strings words;
  bool in_word = false;
  char quote = 0;
  const auto word = [&]() -> std::string& {
    if (!in_word) words.emplace_back();
    in_word = true;
    return words.back();
  };
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool escape = c == '\\' && i + 1 < text.size() && quote != '\'';
    if (escape && (quote == 0 || contains("\"\\$`", text.substr(i + 1, 1)))) {
      word() += text[++i];
    } else if (quote != 0) {
      if (c == quote)
        quote = 0;
      else
        word() += c;
    } else if (c == '\'' || c == '"') {
      quote = c;
      word();
    } else if (contains(" \t\r\n", {&c, 1})) {
      in_word = false;
    } else if (contains(";&|<>()", {&c, 1})) {
      words.emplace_back(1, c);
      in_word = false;
    } else {
      word() += c;
    }
  }
  return words;
}

std::string expand_home(const std::string& word) {
  for (const std::string_view start : {"~/", "$HOME/", "${HOME}/"}) {
    if (word.starts_with(start)) return environment_value("HOME").value_or("~") + word.substr(start.size() - 1);
  }
  return word;
}

}  // namespace pgo
