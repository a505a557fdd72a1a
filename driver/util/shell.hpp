// Between argument lists and POSIX shell text.
#pragma once

#include "driver/util/text.hpp"

namespace pgo {

std::string shell_quote(std::string_view word);
std::string shell_join(const Strings& words);
// Undoes quoting, and expands nothing. Each of ; & | < > ( ) becomes a word of its own.
Strings shell_split(std::string_view text);

// With the home directory in place of a leading ~ or $HOME.
std::string expand_home(const std::string& word);

}  // namespace pgo
