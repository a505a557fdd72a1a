// Text with placeholders. Params are filled in when the recipe is read; the driver's own wait until a stage runs.
#pragma once

#include <variant>

#include "driver/recipe/document.hpp"

namespace pgo {

struct Placeholder {
  enum class Kind : uint8_t { binary, build, profile, source, scratch, toolchain, work_dir, each };
  Kind kind = Kind::binary;
  std::string stage = {};   // empty for the stage under test
  std::string target = {};  // of a binary; empty for the only one

  // From what stands between the braces.
  static std::optional<Placeholder> parse(std::string_view text);
  std::string to_string() const;
};

using Resolver = std::function<std::string(const Placeholder&)>;

struct Template {
  std::vector<std::variant<std::string, Placeholder>> parts;
  Location where = {};
  // The directory that a relative path starts from: that of the file which supplied the start of the text.
  fs::path base = {};
  // Names the params that it was made from.
  Strings params = {};

  // Without a resolver, placeholders stay as they were written.
  std::string expand(const Resolver& resolver = {}) const;
  fs::path path(const Resolver& resolver = {}) const { return resolve(base, expand(resolver)); }
  std::vector<Placeholder> placeholders() const;
};

using Templates = std::vector<Template>;

Strings expand_all(const Templates& templates, const Resolver& resolver = {});

}  // namespace pgo
