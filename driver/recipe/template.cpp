#include "driver/recipe/template.hpp"

#include <algorithm>
#include <array>

namespace pgo {
namespace {

constexpr std::array<std::string_view, 8> kind_names{"binary",  "build",     "profile",  "source",
                                                     "scratch", "toolchain", "work_dir", "each"};

}  // namespace

std::optional<Placeholder> Placeholder::parse(std::string_view text) {
  Placeholder result;
  const size_t colon = text.find(':');
  if (colon != std::string_view::npos) result.target = text.substr(colon + 1);
  text = text.substr(0, colon);
  const size_t dot = text.find('.');
  if (dot != std::string_view::npos) result.stage = text.substr(0, dot);
  const auto* const name = std::ranges::find(kind_names, text.substr(dot + 1));
  if (name == kind_names.end() || dot == 0) return std::nullopt;
  result.kind = static_cast<Kind>(name - kind_names.begin());

  const bool may_name_stage = result.kind <= Kind::profile;
  if (result.stage.empty() ? result.kind == Kind::profile : !may_name_stage) return std::nullopt;
  if (colon != std::string_view::npos && (result.kind != Kind::binary || result.target.empty())) return std::nullopt;
  return result;
}

std::string Placeholder::to_string() const {
  return fmt::format("${{{}{}{}}}", stage.empty() ? "" : stage + ".", kind_names.at(static_cast<size_t>(kind)),
                     target.empty() ? "" : ":" + target);
}

std::string Template::expand(const Resolver& resolver) const {
  std::string text;
  for (const auto& part : parts) {
    if (const auto* literal = std::get_if<std::string>(&part))
      text += *literal;
    else
      text += resolver ? resolver(std::get<Placeholder>(part)) : std::get<Placeholder>(part).to_string();
  }
  return text;
}

std::vector<Placeholder> Template::placeholders() const {
  std::vector<Placeholder> found;
  for (const auto& part : parts) {
    if (const auto* placeholder = std::get_if<Placeholder>(&part)) found.push_back(*placeholder);
  }
  return found;
}

Strings expand_all(const Templates& templates, const Resolver& resolver) {
  Strings texts;
  for (const auto& each : templates) texts.push_back(each.expand(resolver));
  return texts;
}

}  // namespace pgo
