// Json to and from text, by nlohmann/json.

#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>

#include "driver/util/json.hpp"

namespace pgo {
namespace {

using Library = nlohmann::ordered_json;

// Overwrites each comma that stands between a value and a closing bracket, which keeps line numbers.
void blank_trailing_commas(std::string& text) {
  size_t comma = std::string::npos;
  char previous = '[';
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == ' ' || c == '\t' || c == '\r' || c == '\n') continue;
    if (text.compare(i, 2, "//") == 0) {
      i = std::min(text.find_first_of("\r\n", i), text.size());
      continue;
    }
    if (text.compare(i, 2, "/*") == 0) {
      i = std::min(text.find("*/", i + 2), text.size()) + 1;
      continue;
    }
    if ((c == ']' || c == '}') && comma != std::string::npos) text[comma] = ' ';
    comma = c == ',' && previous != '[' && previous != '{' ? i : std::string::npos;
    previous = c;
    if (c != '"') continue;
    for (++i; i < text.size() && text[i] != '"'; ++i) {
      if (text[i] == '\\') ++i;
    }
  }
}

// Tells the line that the parser has reached.
class TrackedText : public std::streambuf {
 public:
  explicit TrackedText(std::string& text) : counted_(text.data()) {
    setg(text.data(), text.data(), text.data() + text.size());
  }

  size_t line() {
    // Leave out the last character read: after a number, the parser has looked one ahead.
    char* const end = gptr() > counted_ ? gptr() - 1 : counted_;
    line_ += static_cast<size_t>(std::count(counted_, end, '\n'));
    counted_ = end;
    return line_;
  }

 private:
  char* counted_;
  size_t line_ = 1;
};

class TreeBuilder : public nlohmann::json_sax<Library> {
 public:
  TreeBuilder(TrackedText& text, std::shared_ptr<const JsonSource> source) : text_(text), source_(std::move(source)) {}

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override {
    return value > INT64_MAX ? add(static_cast<double>(value)) : add(value);
  }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Json::object()); }
  bool start_array(size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    key_line_ = text_.line();
    if (open_.back()->has_key(name)) result_.repeated_keys.emplace_back(name, key_line_);
    key_ = std::move(name);
    return true;
  }

  bool parse_error(size_t /*at*/, const std::string& /*token*/, const Library::exception& error) override {
    std::string_view message = error.what();
    const size_t detail = message.find(" - ");
    message.remove_prefix(detail != std::string_view::npos ? detail + 3 : message.find(' ') + 1);
    throw JsonError(shorten(message, 200), text_.line());
  }

  ParsedJson take() { return std::move(result_); }

 private:
  Json& place(Json value) {
    const bool member = !open_.empty() && open_.back()->is_object();
    value.set_origin({source_, member ? key_line_ : text_.line()});
    if (open_.empty()) return result_.value = std::move(value);
    return member ? open_.back()->set(key_, std::move(value)) : open_.back()->push(std::move(value));
  }

  bool add(Json value) {
    place(std::move(value));
    return true;
  }

  bool open(Json container) {
    if (open_.size() == max_json_depth) {
      throw JsonError(fmt::format("nested more than {} levels deep", max_json_depth), text_.line());
    }
    open_.push_back(&place(std::move(container)));
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  TrackedText& text_;
  std::shared_ptr<const JsonSource> source_;
  ParsedJson result_;
  std::vector<Json*> open_;
  std::string key_;
  size_t key_line_ = 0;
};

Library to_library(const Json& value) {
  if (value.is_null()) return nullptr;
  if (value.is_boolean()) return value.boolean();
  if (value.type() == Json::Type::integer) return value.integer();
  if (value.is_number()) return value.number();
  if (value.is_string()) return value.text();
  Library result = value.is_array() ? Library::array() : Library::object();
  for (size_t i = 0; i < value.items().size(); ++i) {
    if (value.is_array()) result.push_back(to_library(value.items()[i]));
    // Keys are unique already, so the library's linear search for them is skipped.
    else
      result.get_ref<Library::object_t&>().emplace_back(value.keys()[i], to_library(value.items()[i]));
  }
  return result;
}

}  // namespace

std::string Json::dump(int indent) const {
  return to_library(*this).dump(indent, ' ', false, Library::error_handler_t::replace);
}

ParsedJson parse_json(std::string text, std::shared_ptr<const JsonSource> source) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw JsonError("the file is saved as UTF-16, and must be saved as UTF-8", 1);
  blank_trailing_commas(text);
  TrackedText tracked(text);
  std::istream stream(&tracked);
  TreeBuilder builder(tracked, std::move(source));
  Library::sax_parse(stream, &builder, Library::input_format_t::json, true, true);
  return builder.take();
}

Json load_json(const fs::path& path) {
  if (!is_file(path)) return {};
  try {
    return parse_json(read_file(path)).value;
  } catch (const JsonError&) {
    return {};
  }
}

}  // namespace pgo
