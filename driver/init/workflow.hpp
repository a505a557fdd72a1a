#pragma once

#include "driver/util/files.hpp"

namespace pgo {

// A GitHub workflow that runs the recipe, and the action that it uses, by their paths in the recipe's repository.
std::map<fs::path, std::string> github_files(const fs::path& recipe);

}  // namespace pgo
