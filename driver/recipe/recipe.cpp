#include "driver/recipe/recipe.hpp"

#include <algorithm>
#include <cctype>

#include "driver/recipe/fields.hpp"
#include "driver/util/command.hpp"
#include "driver/util/hash.hpp"

namespace pgo {
namespace {

constexpr size_t deepest_default = 8;
constexpr size_t most_template_parts = 10'000;

bool is_param_name(std::string_view name) {
  return !name.empty() && std::isupper(static_cast<unsigned char>(name[0])) != 0 &&
         name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
}

Strings names_of(const std::map<std::string, Param>& params) {
  Strings names;
  for (const auto& [name, param] : params) names.push_back(name);
  return names;
}

}  // namespace

bool is_plain_name(std::string_view name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  return !name.empty() && name.size() <= 64 && name[0] != '-' && std::ranges::all_of(name, allowed);
}

Recipe::Recipe(Document document, const Settings& settings)
    : root_(std::move(document.root)),
      findings_(std::move(document.findings)),
      moved_to_(std::move(document.moved_to)) {
  read_params(settings);
  Uses uses;
  const Fields top = fields(uses);
  for (const char* key : {"$schema", "version", "extends"}) top.raw(key);
  name_ = top.text("name").value_or(document.default_name);
  description_ = top.literal("description").value_or("");
  for (const auto& place : top.patterns("writable", Allow::params)) writable_.push_back(place.path());
  for (const auto& finding : uses.unset_params) complain(finding);
  if (name_.empty() || name_ == "." || name_ == ".." || contains(name_, "/")) {
    top.complain("name", "cannot be the name of a directory", "Give the recipe a \"name\" without slashes.");
  }
}

void Recipe::read_params(const Settings& settings) {
  Uses uses;
  const Fields all = fields(uses).map("params");
  for (const auto& name : all.keys()) {
    if (!is_param_name(name)) {
      all.complain(name, "params are named in UPPER_CASE", "Rename it: lower-case placeholders are the driver's.");
    }
    const Fields entry = all.object(name, "param");
    Param& param = params_[name];
    param.help = entry.literal("help").value_or("");
    param.env = entry.literal("env").value_or("");
    // Only bundles use this key. It is read here so that it counts as known.
    entry.boolean("public");
    if (const Json& given = entry.raw("default"); given.is_object() || given.is_array()) {
      entry.complain("default", "must be a string, a number or a boolean", "Write one value.");
    } else if (!given.is_null()) {
      param.value = given.is_string() ? given.text() : given.dump();
      param.default_at = entry.where("default");
    }
    if (const auto value = param.env.empty() ? std::nullopt : environment_value(param.env); value && !value->empty()) {
      param.value = value;
      param.from_environment = true;
      param.default_at.reset();
    }
  }
  for (const auto& [name, value] : settings) {
    const auto param = params_.find(name);
    if (param == params_.end()) {
      complain(error(codes::invalid_recipe, fmt::format("--set {}: the recipe has no such param", name),
                     suggest(name, names_of(params_))));
      continue;
    }
    param->second.value = value;
    param->second.from_environment = false;
    param->second.default_at.reset();
  }
}

fs::path Recipe::add_checkout(const git::Checkout& checkout) {
  fs::path directory = checkout_root_ / hash_text(checkout.url + "\n" + checkout.revision).substr(0, 12);
  add_checkout(checkout, directory);
  return directory;
}

bool Recipe::is_checkout_pending(const fs::path& path) const {
  return std::ranges::any_of(checkouts_, [&](const auto& entry) {
    return is_within(path, entry.first) && !is_file(entry.first / ".git/index");
  });
}

Fields Recipe::fields(Uses& uses) { return {*this, uses, root_, {root_.origin(), ""}, "recipe"}; }

std::optional<std::string> Recipe::param_text(const std::string& name) {
  const auto param = params_.find(name);
  if (param == params_.end() || !param->second.value) return std::nullopt;
  const auto& default_at = param->second.default_at;
  if (!default_at) return param->second.value;
  Uses ignored;
  return parse_template(param->second.value.value_or(""), *default_at, ignored).expand();
}

Template Recipe::parse_template(std::string_view text, const Location& where, Uses& uses) {
  Template result{{}, where, where.directory()};
  if (contains(text, {"\0", 1})) complain(where.complaint("holds a NUL character", "Remove it."));
  parse_into(result, text, where, uses, 0);
  return result;
}

void Recipe::parse_into(Template& result, std::string_view text, const Location& where, Uses& uses, size_t depth) {
  for (size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    if (start > 0 && text[start - 1] == '$') {
      result.parts.emplace_back(std::string(text.substr(0, start)) + "{");
      text.remove_prefix(start + 2);
      continue;
    }
    const size_t end = text.find('}', start);
    if (end == std::string_view::npos) {
      complain(where.complaint("a placeholder is not closed", "Add the \"}\", or write \"$${\" for a literal \"${\"."));
      return;
    }
    if (start > 0) result.parts.emplace_back(std::string(text.substr(0, start)));
    const std::string name(text.substr(start + 2, end - start - 2));
    text.remove_prefix(end + 1);
    if (params_.contains(name)) {
      insert_param(result, name, where, uses, depth);
    } else if (name == "recipe_dir") {
      result.parts.emplace_back(where.directory().string());
    } else if (name == "cwd") {
      result.parts.emplace_back(fs::current_path().string());
    } else if (const auto placeholder = Placeholder::parse(name)) {
      result.parts.emplace_back(*placeholder);
    } else {
      Strings known{"binary", "build", "source", "recipe_dir", "cwd", "scratch", "toolchain", "work_dir"};
      append(known, names_of(params_));
      complain(where.complaint(fmt::format("${{{}}} is neither a param nor a placeholder", shorten(name, 60)),
                               suggest(name, known) + " Write \"$${\" for a literal \"${\"."));
    }
  }
  if (!text.empty()) result.parts.emplace_back(std::string(text));
}

void Recipe::insert_param(Template& result, const std::string& name, const Location& where, Uses& uses, size_t depth) {
  Param& param = params_.at(name);
  param.used_in_placeholder = true;
  result.params.push_back(name);
  if (!param.value) {
    uses.unset_params.push_back(
        where.complaint(fmt::format("the param {} has no value", name),
                        fmt::format("Pass --set {}=VALUE{}.{}", name, param.env.empty() ? "" : ", or set $" + param.env,
                                    param.help.empty() ? "" : " " + param.help)));
    return;
  }
  if (result.parts.empty()) result.base = param.default_at ? param.default_at->directory() : fs::current_path();
  if (!param.default_at) {
    result.parts.emplace_back(*param.value);
  } else if (depth < deepest_default && result.params.size() < most_template_parts) {
    parse_into(result, *param.value, *param.default_at, uses, depth + 1);
  } else {
    complain(param.default_at->complaint("the defaults of params refer to each other without end",
                                         "Give one a plain value."));
  }
}

void Recipe::complain(Finding finding) {
  if (messages_.insert(finding.message).second) findings_.push_back(std::move(finding));
}

void Recipe::note_key(const Json& object, const Location& where, std::string_view scope, std::string_view key) {
  ReadObject& read = read_objects_[&object];
  if (read.keys.empty()) read = {where, std::string(scope), {}};
  add_once(read.keys, std::string(key));
}

std::map<std::string, std::set<std::string>> Recipe::keys_by_scope() const {
  std::map<std::string, std::set<std::string>> scopes;
  for (const auto& [object, read] : read_objects_) scopes[read.scope].insert(read.keys.begin(), read.keys.end());
  return scopes;
}

Findings Recipe::all_findings() const {
  std::multimap<size_t, Finding> unknown;
  for (const auto& [object, read] : read_objects_) {
    for (const auto& key : object->keys()) {
      if (has(read.keys, key)) continue;
      const Location where{(*object)[key].origin(), read.where.path};
      unknown.emplace(where.origin.line,
                      where.complaint(fmt::format("unknown key \"{}\"", shorten(key, 60)), suggest(key, read.keys)));
    }
  }
  // A misspelt key comes first: it is often the cause of the rest.
  Findings findings;
  for (const auto& [line, finding] : unknown) findings.push_back(finding);
  append(findings, findings_);
  return findings;
}

}  // namespace pgo
