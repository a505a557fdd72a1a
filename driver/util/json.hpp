// A JSON value that keeps its keys in order and remembers where it was written.
// It is also what keeps the parser's heavy header out of every other file.
#pragma once

#include <concepts>
#include <map>
#include <memory>
#include <stdexcept>

#include "driver/util/files.hpp"

namespace pgo {

struct JsonSource {
  std::string name;    // as shown in messages
  fs::path directory;  // what relative paths in it mean
};

struct JsonOrigin {
  std::shared_ptr<const JsonSource> source;
  size_t line = 0;
};

class Json {
 public:
  enum class Type : uint8_t { null, boolean, integer, real, string, array, object };

  Json() = default;
  Json(bool value) : type_(Type::boolean), integer_(value ? 1 : 0) {}
  template <std::integral Integer>
  Json(Integer value) : type_(Type::integer), integer_(static_cast<int64_t>(value)) {}
  Json(double value) : type_(Type::real), real_(value) {}
  Json(std::string value) : type_(Type::string), text_(std::move(value)) {}
  Json(const char* value) : Json(std::string(value)) {}
  Json(std::string_view value) : Json(std::string(value)) {}
  Json(const fs::path& value) : Json(value.string()) {}
  template <typename Item>
  Json(const std::vector<Item>& values) : type_(Type::array), items_(values.begin(), values.end()) {}
  template <typename Value>
  Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}
  template <typename Value>
  Json(const std::map<std::string, Value>& members) : type_(Type::object) {
    for (const auto& [key, value] : members) set(key, value);
  }

  static Json array();
  static Json object(std::initializer_list<std::pair<std::string, Json>> members = {});

  Type type() const { return type_; }
  bool is_null() const { return type_ == Type::null; }
  bool is_boolean() const { return type_ == Type::boolean; }
  bool is_number() const { return type_ == Type::integer || type_ == Type::real; }
  bool is_string() const { return type_ == Type::string; }
  bool is_array() const { return type_ == Type::array; }
  bool is_object() const { return type_ == Type::object; }

  // A value of another type reads as false, zero, empty or null.
  bool boolean() const { return is_boolean() && integer_ != 0; }
  int64_t integer() const { return type_ == Type::integer ? integer_ : 0; }
  uint64_t count() const { return static_cast<uint64_t>(integer()); }
  double number() const { return type_ == Type::real ? real_ : static_cast<double>(integer()); }
  const std::string& text() const { return text_; }
  Strings texts() const;
  Paths paths() const;
  std::map<std::string, std::string> text_members() const;
  const Json& operator[](std::string_view key) const;
  bool has_key(std::string_view key) const { return index_.contains(key); }
  // For members that decide something, where a missing one must not read as zero. These throw JsonError.
  double number_at(std::string_view key) const;
  uint64_t count_at(std::string_view key) const { return static_cast<uint64_t>(number_at(key)); }
  const std::string& text_at(std::string_view key) const;
  const Strings& keys() const { return keys_; }
  // An array's elements, or an object's values.
  const std::vector<Json>& items() const { return items_; }

  // Both turn null into a container, and return the stored value.
  Json& set(const std::string& key, Json value);
  Json& push(Json value);
  void set_all(const Json& members);
  // Adds a null member if need be.
  Json& member(const std::string& key);

  const JsonOrigin& origin() const { return origin_; }
  void set_origin(JsonOrigin origin) { origin_ = std::move(origin); }

  // On one line, unless an indent is given.
  std::string dump(int indent = -1) const;

 private:
  Type type_ = Type::null;
  int64_t integer_ = 0;
  double real_ = 0;
  std::string text_;
  std::vector<Json> items_;
  Strings keys_;
  std::map<std::string, size_t, std::less<>> index_;
  JsonOrigin origin_;
};

struct JsonError : std::runtime_error {
  JsonError(const std::string& message, size_t at_line) : std::runtime_error(message), line(at_line) {}
  size_t line;
};

struct ParsedJson {
  Json value;
  std::vector<std::pair<std::string, size_t>> repeated_keys;  // with the line of the repeat
};

inline constexpr size_t max_json_depth = 64;

// Takes JSON as people save it: with a byte-order mark, CRLF, comments and trailing commas. Throws JsonError.
ParsedJson parse_json(std::string text, std::shared_ptr<const JsonSource> source = {});
// For files that programs wrote: null if the file is missing or damaged.
Json load_json(const fs::path& path);

}  // namespace pgo
