// Keeps secrets out of a bundle. A secret cannot be recognized by its name or its form, so a value stays out unless it
// is known to be harmless.
#pragma once

#include "driver/util/json.hpp"

namespace pgo {

class Redactor {
 public:
  // Takes the params' values out of the snapshot, but for those that name a file, are "public", or are `included`.
  Redactor(Json& snapshot, const Strings& included);

  const Strings& withheld() const { return withheld_; }
  // Returns the text without those values, and without the values of this process's environment.
  std::string operator()(std::string text) const;
  Json operator()(const Json& json) const;
  // For a script, whose own assignments must stay.
  std::string without_known_values(std::string text) const;

  // For a recipe file: without the values that are left out, where they stand as whole strings.
  std::string without_params(std::string text) const;

 private:
  void hide(const std::string& name, const std::string& value);

  // A value comes before those that it starts with.
  std::map<std::string, std::string, std::greater<>> names_;
  Strings withheld_;
};

}  // namespace pgo
