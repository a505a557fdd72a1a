// A recipe being read: its tree, its params, and every mistake found so far. Stages read their own keys through Fields.
#pragma once

#include <set>

#include "driver/recipe/template.hpp"
#include "driver/tools/git.hpp"

namespace pgo {

struct Param {
  std::optional<std::string> value;
  // A default is a template, and a relative path in it belongs to the file that wrote it.
  std::optional<Location> default_at;
  std::string help;
  std::string env;
  bool from_environment = false;
  bool used_in_placeholder = false;
};

// One stage naming another.
struct Reference {
  enum class Wants : uint8_t { order, result, binaries, profile };
  std::string stage;
  Location where;
  Wants wants = Wants::result;
};

// The stages, binaries and unset params that one stage's keys refer to.
struct Uses {
  std::vector<Reference> stages;
  std::vector<std::pair<Placeholder, Location>> binaries;
  // A param without a value is a mistake only if a stage comes to use it.
  Findings unset_params;
};

using Settings = std::vector<std::pair<std::string, std::string>>;

// Names of stages and recipes become names of directories.
bool is_plain_name(std::string_view name);

class Fields;

class Recipe {
 public:
  Recipe(Document document, const Settings& settings);
  Recipe(const Recipe&) = delete;
  Recipe& operator=(const Recipe&) = delete;

  const std::string& name() const { return name_; }
  // Where the project's own commands may write, beside the work directory.
  const Paths& writable() const { return writable_; }
  const std::string& description() const { return description_; }
  const Json& json() const { return root_; }
  const std::map<std::string, Param>& params() const { return params_; }
  const fs::path& moved_to() const { return moved_to_; }
  // {"version", "name", "cwd", "recipe", "directories", "settings", "from_environment"}; see snapshot.hpp.
  Json snapshot() const;

  // Sources that git is to fetch, by the directory that each goes to. Those are below `root`.
  void keep_checkouts_in(fs::path root) { checkout_root_ = std::move(root); }
  fs::path add_checkout(const git::Checkout& checkout);
  void add_checkout(const git::Checkout& checkout, const fs::path& directory) { checkouts_[directory] = checkout; }
  const std::map<fs::path, git::Checkout>& checkouts() const { return checkouts_; }
  // Whether the path is in a checkout that has not been made yet.
  bool is_checkout_pending(const fs::path& path) const;

  // Nothing for a param without a value.
  std::optional<std::string> param_text(const std::string& name);

  // What is read through the result is noted in `uses`.
  Fields fields(Uses& uses);
  Template parse_template(std::string_view text, const Location& where, Uses& uses);

  void complain(Finding finding);
  // Called by Fields, so that keys nobody asked for can be named.
  void note_key(const Json& object, const Location& where, std::string_view scope, std::string_view key);
  // The keys asked for in each kind of object, which is what the schema must list.
  std::map<std::string, std::set<std::string>> keys_by_scope() const;
  // Every mistake, unknown keys included. For when all has been read.
  Findings all_findings() const;

 private:
  struct ReadObject {
    Location where;
    std::string scope;
    Strings keys;
  };

  void read_params(const Settings& settings);
  void parse_into(Template& result, std::string_view text, const Location& where, Uses& uses, size_t depth);
  void insert_param(Template& result, const std::string& name, const Location& where, Uses& uses, size_t depth);

  Json root_;
  std::string name_;
  std::string description_;
  Paths writable_;
  std::map<std::string, Param> params_;
  Findings findings_;
  fs::path moved_to_;
  fs::path checkout_root_;
  std::map<fs::path, git::Checkout> checkouts_;
  std::set<std::string> messages_;
  std::map<const Json*, ReadObject> read_objects_;
};

}  // namespace pgo
