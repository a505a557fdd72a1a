// From a recipe's name to one JSON tree, with everything that it extends merged in.
#pragma once

#include "driver/findings/finding.hpp"

namespace pgo {

inline constexpr int recipe_version = 1;
inline constexpr size_t max_recipe_bytes = size_t{4} << 20U;

// A place in a recipe.
struct Location {
  JsonOrigin origin;
  std::string path;  // "stages.pgo.lto"

  // What relative paths written here mean.
  fs::path directory() const;
  // "recipe.json:12: stages.pgo.lto: message"
  Finding complaint(std::string_view message, std::string fix, const Code& code = codes::invalid_recipe) const;
};

struct Document {
  // A removed key stays, as null. Each value remembers the file that wrote it.
  Json root;
  std::string default_name;
  // Mistakes that did not stop the reading.
  Findings findings = {};
  // For a recipe from another machine: the directory that stands for that machine's root.
  fs::path moved_to = {};
};

Strings builtin_recipes();

// Applies `patch` to `root`, by the same rules as when one recipe extends another.
void apply_patch(Json& root, const Json& patch);
// `recipe` is a file or a built-in name. Throws invalid-recipe.
Document load_document(const std::string& recipe);

// The patch that gives one stage these keys.
Json stage_patch(const std::string& stage, const Json& keys);
// Both patches, the second on top.
Json combined(Json first, const Json& second);

}  // namespace pgo
