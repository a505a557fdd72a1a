#include "driver/recipe/fields.hpp"

#include <cmath>

namespace pgo {

Location Fields::where(std::string_view key) const {
  const Json& value = (*object_)[key];
  return {value.origin().source ? value.origin() : where_.origin,
          where_.path.empty() ? std::string(key) : fmt::format("{}.{}", where_.path, key)};
}

void Fields::complain(std::string_view key, std::string_view message, std::string fix) const {
  recipe_->complain((key.empty() ? where_ : where(key)).complaint(message, std::move(fix)));
}

void Fields::wrong_type(const Item& item, std::string_view expected) const {
  recipe_->complain(item.where.complaint(fmt::format("must be {}, not {}", expected, shorten(item.value->dump(), 50)),
                                         fmt::format("Write {}.", expected)));
}

const Json& Fields::raw(std::string_view key) const {
  if (!scope_.empty() && object_->is_object()) recipe_->note_key(*object_, where_, scope_, key);
  return (*object_)[key];
}

Strings Fields::keys() const {
  Strings present;
  for (const auto& key : object_->keys()) {
    if (!(*object_)[key].is_null()) present.push_back(key);
  }
  return present;
}

bool Fields::require(std::string_view key, std::string fix) const {
  if (!has(key)) complain("", fmt::format("\"{}\" is missing", key), std::move(fix));
  return has(key);
}

std::vector<Fields::Item> Fields::list(std::string_view key) const {
  const Json& value = raw(key);
  const Location place = where(key);
  if (value.is_null()) return {};
  if (!value.is_array()) return {{&value, place}};
  std::vector<Item> items;
  for (const auto& item : value.items()) {
    items.push_back({&item, {item.origin(), fmt::format("{}[{}]", place.path, items.size())}});
  }
  return items;
}

std::optional<std::string> Fields::literal(std::string_view key) const {
  const Json& value = raw(key);
  if (value.is_string()) return value.text();
  if (!value.is_null()) wrong_type({&value, where(key)}, "a string");
  return std::nullopt;
}

void Fields::note_placeholder(const Placeholder& placeholder, const Location& where, Allow allow) const {
  using Kind = Placeholder::Kind;
  const bool of_subject =
      placeholder.stage.empty() && (placeholder.kind == Kind::binary || placeholder.kind == Kind::build ||
                                    placeholder.kind == Kind::scratch || placeholder.kind == Kind::each);
  if (allow < (of_subject ? Allow::subject : Allow::stages)) {
    recipe_->complain(where.complaint(fmt::format("{} has no meaning here", placeholder.to_string()),
                                      allow == Allow::params ? "Only params and ${recipe_dir} can be used here."
                                                             : "Name the stage, as in ${baseline.build}."));
    return;
  }
  if (placeholder.kind == Kind::binary) uses_->binaries.emplace_back(placeholder, where);
  if (!placeholder.stage.empty()) {
    using enum Reference::Wants;
    uses_->stages.push_back({placeholder.stage, where, placeholder.kind == Kind::profile ? profile : binaries});
  }
}

std::optional<Template> Fields::pattern_at(const Item& item, Allow allow) const {
  if (!item.value->is_string() && !item.value->is_number()) {
    wrong_type(item, "a string");
    return std::nullopt;
  }
  Template result =
      recipe_->parse_template(item.value->is_string() ? item.value->text() : item.value->dump(), item.where, *uses_);
  for (const auto& placeholder : result.placeholders()) note_placeholder(placeholder, item.where, allow);
  return result;
}

std::optional<Template> Fields::pattern(std::string_view key, Allow allow) const {
  return has(key) ? pattern_at({&raw(key), where(key)}, allow) : std::nullopt;
}

Templates Fields::patterns(std::string_view key, Allow allow) const {
  Templates result;
  if (has(key) && !raw(key).is_array()) {
    wrong_type({&raw(key), where(key)}, "a list of strings");
    return result;
  }
  for (const auto& item : list(key)) {
    if (auto value = pattern_at(item, allow)) result.push_back(std::move(*value));
  }
  return result;
}

void Fields::pattern_map(std::string_view key, Allow allow, TemplateMap& entries) const {
  const Fields values = map(key);
  for (const auto& name : values.object_->keys()) {
    if (entries.contains(name)) continue;
    if (name.empty() || contains(name, "=")) values.complain(name, "is not a name", "Write \"NAME\": \"value\".");
    if (const Json& value = values.raw(name); value.is_boolean())
      entries[name] = Template{{value.dump()}, values.where(name)};
    else
      entries[name] = values.pattern(name, allow);
  }
}

std::optional<std::string> Fields::text(std::string_view key) const {
  const auto value = pattern(key, Allow::params);
  if (!value) return std::nullopt;
  return value->expand();
}

Strings Fields::texts(std::string_view key) const { return expand_all(patterns(key, Allow::params)); }

std::optional<std::string> Fields::choice(std::string_view key, const Strings& choices) const {
  if (has(key) && !raw(key).is_string()) {
    wrong_type({&raw(key), where(key)}, fmt::format("one of \"{}\"", join(choices, "\", \"")));
    return std::nullopt;
  }
  auto value = text(key);
  if (!value || pgo::has(choices, *value)) return value;
  complain(key, fmt::format("\"{}\" is not one of: {}", shorten(*value, 60), join(choices, ", ")),
           suggest(*value, choices));
  return std::nullopt;
}

std::optional<bool> Fields::boolean(std::string_view key) const {
  const Json& value = raw(key);
  if (value.is_null()) return std::nullopt;
  if (value.is_boolean()) return value.boolean();
  if (contains(value.text(), "${")) return choice(key, {"true", "false"}) == "true";
  wrong_type({&value, where(key)}, "true or false");
  return std::nullopt;
}

std::optional<double> Fields::number_at(const Item& item, double least, double most, bool whole) const {
  Json value = *item.value;
  if (contains(value.text(), "${")) {
    const std::string text = pattern_at(item, Allow::params).value_or(Template{}).expand();
    const auto parsed = parse_real(text);
    value = parsed ? Json(*parsed) : Json(text);
  }
  const double number = value.number();
  if (value.is_number() && number >= least && number <= most && (!whole || number == std::floor(number))) return number;
  wrong_type({&value, item.where}, fmt::format("a {}number from {} to {}", whole ? "whole " : "", least, most));
  return std::nullopt;
}

std::optional<double> Fields::number(std::string_view key, double least, double most) const {
  return has(key) ? number_at({&raw(key), where(key)}, least, most, false) : std::nullopt;
}

std::optional<uint64_t> Fields::integer(std::string_view key, uint64_t least, uint64_t most) const {
  if (!has(key)) return std::nullopt;
  const auto value = number_at({&raw(key), where(key)}, static_cast<double>(least), static_cast<double>(most), true);
  if (!value) return std::nullopt;
  return static_cast<uint64_t>(*value);
}

std::vector<int> Fields::integers(std::string_view key, int least, int most) const {
  std::vector<int> values;
  for (const auto& item : list(key)) {
    if (const auto value = number_at(item, least, most, true)) values.push_back(static_cast<int>(*value));
  }
  return values;
}

std::optional<Reference> Fields::reference(std::string_view key, Reference::Wants wants) const {
  const auto name = text(key);
  if (!name) return std::nullopt;
  return uses_->stages.emplace_back(Reference{*name, where(key), wants});
}

std::vector<Reference> Fields::references(std::string_view key, Reference::Wants wants) const {
  const Json& stages = recipe_->json()["stages"];
  std::vector<Reference> result;
  for (const auto& item : list(key)) {
    const auto value = pattern_at(item, Allow::params);
    if (!value) continue;
    const std::string name = value->expand();
    if (stages.has_key(name) && stages[name].is_null()) continue;
    result.push_back(uses_->stages.emplace_back(Reference{name, item.where, wants}));
  }
  return result;
}

Fields Fields::object_at(const Item& item, std::string scope) const {
  static const Json nothing;
  if (!item.value->is_null() && !item.value->is_object()) wrong_type(item, "an object");
  return {*recipe_, *uses_, item.value->is_object() ? *item.value : nothing, item.where, std::move(scope)};
}

Fields Fields::object(std::string_view key, std::string scope) const {
  return object_at({&raw(key), where(key)}, std::move(scope));
}

std::vector<Fields> Fields::objects(std::string_view key, const std::string& scope) const {
  std::vector<Fields> result;
  for (const auto& item : list(key)) {
    if (item.value->is_object())
      result.push_back(object_at(item, scope));
    else
      wrong_type(item, "an object");
  }
  return result;
}

}  // namespace pgo
