#include "tests/support/helpers.hpp"

namespace pgo {

Strings codes_of(const Findings& findings) {
  Strings codes;
  for (const auto& finding : findings) codes.push_back(finding.code);
  return codes;
}

std::string text_of(const Findings& findings) {
  std::string text;
  for (const auto& finding : findings) text += finding.message + " | " + finding.fix + "\n";
  return text;
}

fs::path InDirectory::write(const fs::path& name, std::string_view text) const {
  write_file(path(name), text);
  return path(name);
}

fs::path InDirectory::write_script(const fs::path& name, std::string_view text) const {
  fs::permissions(write(name, fmt::format("#!/bin/sh\n{}\n", text)), fs::perms::owner_all);
  return path(name);
}

}  // namespace pgo
