// Typed access to one object of a recipe. A wrong value is noted and reads as absent, so that one pass finds every
// mistake. Asking for a key is what makes it a known key.
#pragma once

#include "driver/recipe/recipe.hpp"

namespace pgo {

// Which placeholders make sense in a value. Each level includes those before it.
enum class Allow : uint8_t {
  params,   // params and ${recipe_dir}
  stages,   // ${STAGE.build} and the like, ${source}, ${toolchain}, ${work_dir}
  subject,  // ${binary}, ${build}, ${scratch}
};

// An entry without a value removes an inherited entry.
using TemplateMap = std::map<std::string, std::optional<Template>>;

class Fields {
 public:
  // `scope` names the kind of object. Without one, any key is allowed.
  Fields(Recipe& recipe, Uses& uses, const Json& object, Location where, std::string scope)
      : recipe_(&recipe), uses_(&uses), object_(&object), where_(std::move(where)), scope_(std::move(scope)) {}

  Recipe& recipe() const { return *recipe_; }
  Uses& uses() const { return *uses_; }
  const Location& where() const { return where_; }
  Location where(std::string_view key) const;
  void complain(std::string_view key, std::string_view message, std::string fix) const;

  const Json& raw(std::string_view key) const;
  bool has(std::string_view key) const { return !raw(key).is_null(); }
  // Unlike `has`, this is also true for a key whose value is null.
  bool mentions(std::string_view key) const { return object_->has_key(key); }
  // The keys whose values are not null.
  Strings keys() const;
  // Complains, and returns false, if the key is absent.
  bool require(std::string_view key, std::string fix) const;

  // Exactly as written.
  std::optional<std::string> literal(std::string_view key) const;
  // With params filled in. Numbers and booleans can come from params too.
  std::optional<std::string> text(std::string_view key) const;
  Strings texts(std::string_view key) const;
  std::optional<std::string> choice(std::string_view key, const Strings& choices) const;
  std::optional<bool> boolean(std::string_view key) const;
  std::optional<double> number(std::string_view key, double least, double most) const;
  std::optional<uint64_t> integer(std::string_view key, uint64_t least, uint64_t most) const;
  std::vector<int> integers(std::string_view key, int least, int most) const;

  std::optional<Template> pattern(std::string_view key, Allow allow) const;
  Templates patterns(std::string_view key, Allow allow) const;
  // Adds an object's members to `entries`. A name that is there already is not read, so it adds no dependency.
  void pattern_map(std::string_view key, Allow allow, TemplateMap& entries) const;

  // These make dependencies. A list takes a single name too, and drops stages that the recipe removed.
  std::optional<Reference> reference(std::string_view key, Reference::Wants wants) const;
  std::vector<Reference> references(std::string_view key, Reference::Wants wants) const;

  Fields object(std::string_view key, std::string scope) const;
  Fields map(std::string_view key) const { return object(key, ""); }
  // A list of objects, or a single one.
  std::vector<Fields> objects(std::string_view key, const std::string& scope) const;

 private:
  struct Item {
    const Json* value;
    Location where;
  };

  std::vector<Item> list(std::string_view key) const;
  std::optional<Template> pattern_at(const Item& item, Allow allow) const;
  std::optional<double> number_at(const Item& item, double least, double most, bool whole) const;
  Fields object_at(const Item& item, std::string scope) const;
  void wrong_type(const Item& item, std::string_view expected) const;
  void note_placeholder(const Placeholder& placeholder, const Location& where, Allow allow) const;

  Recipe* recipe_;
  Uses* uses_;
  const Json* object_;
  Location where_;
  std::string scope_;
};

}  // namespace pgo
