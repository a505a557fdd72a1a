#include "driver/bundle/redactor.hpp"

#include "driver/util/command.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

// Shorter values are not redacted, since they occur by chance all over a log.
constexpr size_t shortest_hidden_param = 4;
constexpr size_t shortest_hidden_variable = 8;

bool is_path(const fs::path& path) { return is_file(path) || is_folder(path); }

bool is_private(const Json& param) { return param["public"].is_boolean() && !param["public"].boolean(); }

bool is_harmless_variable(const std::string& name, const std::string& value) {
  return has({"USER", "LOGNAME", "HOSTNAME", "LANG", "TERM"}, name) ||
         (value.starts_with('/') && is_path(value.substr(0, value.find(':'))));
}

}  // namespace

Redactor::Redactor(Json& snapshot, const Strings& included) {
  // The default of a param that is said not to be public is treated as if it had been set.
  for (const auto& name : Strings(snapshot["recipe"]["params"].keys())) {
    const Json& param = snapshot["recipe"]["params"][name];
    if (is_private(param) && param["default"].is_string() && !snapshot["settings"].has_key(name))
      snapshot.member("settings").set(name, replace_all(param["default"].text(), "$${", "${"));
  }
  Json kept = Json::object();
  Strings published;
  for (const auto& name : snapshot["settings"].keys()) {
    const std::string& value = snapshot["settings"][name].text();
    const Json& param = snapshot["recipe"]["params"][name];
    const bool is_default = value == (param["default"].is_string() ? param["default"].text() : param["default"].dump());
    if (param["public"].boolean() || has(included, name) || (is_default && !is_private(param)) ||
        is_path(fs::path(snapshot["cwd"].text()) / value)) {
      kept.set(name, value);
      published.push_back(value);
      continue;
    }
    withheld_.push_back(name);
    if (value.size() >= shortest_hidden_param) hide(name, value);
  }
  snapshot.set("settings", kept);
  // Remove the default too, so that a replay asks for the value and does not silently use another.
  for (const auto& name : withheld_) snapshot.member("recipe").member("params").member(name).set("default", {});
  // A workload may have printed the environment into a log.
  for (const auto& line : Command{}.full_environment()) {
    const std::string name = line.substr(0, line.find('='));
    const std::string value = line.substr(name.size() + 1);
    if (value.size() >= shortest_hidden_variable && !is_harmless_variable(name, value) && !has(published, value))
      hide(name, value);
  }
}

void Redactor::hide(const std::string& name, const std::string& value) {
  for (const std::string& form : {value, replace_all(value, "'", "'\\''")}) names_[form] = fmt::format("[{}]", name);
}

std::string Redactor::without_known_values(std::string text) const {
  for (const auto& [value, name] : names_) text = replace_all(text, value, name);
  return text;
}

std::string Redactor::without_params(std::string text) const {
  for (const auto& [value, name] : names_) {
    if (has(withheld_, name.substr(1, name.size() - 2)))
      text = replace_all(text, Json(value).dump(), Json(name).dump());
  }
  return text;
}

std::string Redactor::operator()(std::string text) const {
  text = without_known_values(std::move(text));
  // Lines as `env` prints them, of variables that may no longer be set.
  static const Pattern assignment("^(export |declare -x )?([A-Za-z_][A-Za-z0-9_]*)=");
  Strings lines;
  for (const auto line : split(text, '\n')) {
    const auto match = assignment.find(line);
    lines.push_back(match.empty() ? std::string(line) : fmt::format("{}[{}]", match[0], match[2]));
  }
  return join(lines, "\n");
}

Json Redactor::operator()(const Json& json) const {
  if (json.items().empty()) return json.is_string() ? Json((*this)(json.text())) : json;
  Json result;
  for (size_t i = 0; i < json.items().size(); ++i) {
    // A replay compares these, and they are the driver's own words or the recipe's.
    const bool is_fixed = json.is_object() && has({"code", "severity", "stage", "kind", "status"}, json.keys()[i]);
    if (json.is_object())
      result.set(json.keys()[i], is_fixed ? json.items()[i] : (*this)(json.items()[i]));
    else
      result.push((*this)(json.items()[i]));
  }
  return result;
}

}  // namespace pgo
