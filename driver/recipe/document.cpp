#include "driver/recipe/document.hpp"

#include "driver/util/resources.hpp"

namespace pgo {
namespace {

constexpr std::string_view builtin_folder = "recipes/";
constexpr size_t longest_chain = 32;

// A recipe file or a built-in, found but not yet read.
struct RecipeFile {
  std::string identity;
  std::string stem;
  std::shared_ptr<const JsonSource> source;
  fs::path path = {};
};

bool is_readable_file(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) && !is_folder(path);
}

// A bare built-in name always means the built-in: a program called "bolt" in the directory must not hide it.
RecipeFile locate(const std::string& name, const Location& from) {
  if (has(builtin_recipes(), name)) {
    const std::string shown = "built-in " + name;
    return {shown, name, std::make_shared<JsonSource>(JsonSource{shown, fs::current_path()})};
  }
  fs::path path = resolve(from.directory(), name);
  if (const fs::path installed =
          own_executable().parent_path().parent_path() / "share/pgo-driver/recipes" / (name + ".json");
      !is_readable_file(path) && !name.starts_with('/') && is_file(installed)) {
    path = installed;
  }
  if (!is_readable_file(path)) {
    const auto similar = nearest(fs::path(name).stem().string(), builtin_recipes());
    throw Failure(
        from.complaint(fmt::format("there is no recipe file {}, and no built-in of that name", path.string()),
                       similar ? fmt::format("Did you mean \"{}\"?", *similar)
                               : fmt::format("Name a recipe file, or a built-in: {}.", join(builtin_recipes(), ", "))));
  }
  const fs::path here = fs::current_path();
  const std::string shown = is_within(path, here) ? path.lexically_relative(here) : path;
  return {is_file(path) ? fs::canonical(path) : path, path.stem(),
          std::make_shared<JsonSource>(JsonSource{shown, path.parent_path()}), path};
}

Json parse(const RecipeFile& file, Findings& findings) {
  const auto at = [&](size_t line, std::string path = {}) { return Location{{file.source, line}, std::move(path)}; };
  std::string text = file.path.empty()
                         ? std::string(embedded_files().at(fmt::format("{}{}.json", builtin_folder, file.stem)))
                         : read_file(file.path, max_recipe_bytes + 1);
  if (text.size() > max_recipe_bytes) {
    throw Failure(at(0).complaint("the recipe is larger than 4 MiB",
                                  "Keep data in files of its own, and name them in the recipe."));
  }
  ParsedJson parsed;
  try {
    parsed = parse_json(std::move(text), file.source);
  } catch (const JsonError& problem) {
    throw Failure(
        at(problem.line).complaint(problem.what(), "Correct the JSON. Comments and trailing commas are allowed."));
  }
  if (!parsed.value.is_object()) {
    throw Failure(
        at(1).complaint("a recipe is a JSON object", R"(Start with { "version": 1, "extends": "pgo-bolt" }.)"));
  }
  for (const auto& [key, line] : parsed.repeated_keys) {
    findings.push_back(at(line).complaint(fmt::format("the key \"{}\" is repeated", key), "Keep one of the two."));
  }
  const Json& version = parsed.value["version"];
  if (version.number() > recipe_version) {
    throw Failure(at(version.origin().line, "version")
                      .complaint(fmt::format("this pgo-driver reads recipes up to version {}", recipe_version),
                                 "Upgrade pgo-driver."));
  }
  if (version.number() != recipe_version) {
    findings.push_back(at(std::max<size_t>(version.origin().line, 1), "version")
                           .complaint("each recipe file must state its format", "Write \"version\": 1."));
  }
  return std::move(parsed.value);
}

// Workloads, sources and toolchains are replaced and not merged, since a mix of two would make no sense.
bool replaces_whole(const Strings& path) {
  const bool in_stage = path.size() == 3 && path[0] == "stages";
  return (path.size() == 2 && path[0] == "workloads") ||
         (path.back() == "source" && (in_stage || (path.size() == 2 && path[0] == "project"))) ||
         (path.back() == "toolchain" && (in_stage || path.size() == 1));
}

// The keys of one kind of stage mean nothing to another.
bool changes_kind(const Strings& path, const Json& stage, const Json& changes) {
  return path.size() == 2 && path[0] == "stages" && changes["kind"].is_string() && stage["kind"].is_string() &&
         changes["kind"].text() != stage["kind"].text();
}

// Replaces a stage whose kind changes. Only general keys, such as its gates and "after", are inherited.
void replace_stage(Json& stage, const Json& changes) {
  Json other = Json::object();
  for (const char* key : {"after", "candidate", "toolchain", "resources", "description", "gates", "for", "converter"}) {
    if (stage.has_key(key) && !changes.has_key(key)) other.set(key, stage[key]);
  }
  for (const auto& key : changes.keys()) {
    if (!changes[key].is_null()) other.set(key, changes[key]);
  }
  other.set_origin(changes.origin());
  stage = std::move(other);
}

void merge_into(Json& base, const Json& changes, const Strings& parent) {
  for (const auto& key : changes.keys()) {
    const Strings path = concatenated({parent, {key}});
    Json& target = base.member(key);
    if (changes_kind(path, target, changes[key])) {
      replace_stage(target, changes[key]);
    } else if (target.is_object() && changes[key].is_object() && !replaces_whole(path)) {
      merge_into(target, changes[key], path);
    } else if (path == Strings{"stages"} && target.is_object() && changes[key].is_null()) {
      target = Json::object();
    } else {
      target = changes[key];
    }
  }
  if (changes.origin().source) base.set_origin(changes.origin());
}

// When an import replaces a training, this removes the instrumented build that only the training used.
void drop_unused_instrumented_builds(const Json& before, const Json& changes, Json& stages) {
  for (const auto& name : changes.keys()) {
    const std::string& build = before[name]["of"].text();
    if (!changes_kind({"stages", name}, before[name], changes[name]) || stages[build]["instrument"].is_null() ||
        changes.has_key(build))
      continue;
    const bool is_named = std::ranges::any_of(stages.items(), [&](const Json& stage) {
      return contains(stage.dump(), Json(build).dump()) || contains(stage.dump(), "${" + build + ".");
    });
    if (!is_named) stages.set(build, {});
  }
}

// An inherited candidate goes with the stage that it is made from.
void drop_orphaned_candidates(const Json& changes, Json& stages) {
  const auto is_removed = [&](const Json& name) {
    return stages.has_key(name.text()) && stages[name.text()].is_null();
  };
  for (const auto& name : stages.keys()) {
    const Json& stage = stages[name];
    if (stage["candidate"].boolean() && !changes.has_key(name) &&
        (is_removed(stage["of"]) || is_removed(stage["profile"])))
      stages.set(name, {});
  }
}

// A benchmark that is "like" another follows it through every recipe that extends theirs.
void follow_like(Json& stages) {
  for (const auto& name : stages.keys()) {
    const Json& like = stages[name]["like"];
    if (!like.is_string()) continue;
    if (!stages.has_key(like.text())) {
      throw Failure(Location{like.origin(), "stages." + name + ".like"}.complaint(
          fmt::format("there is no stage \"{}\"", like.text()), "Name another benchmark."));
    }
    const Json model = stages[like.text()];
    if (model["kind"].text() != "benchmark") {
      stages.set(name, {});
      continue;
    }
    for (const char* key : {"of", "against", "budget", "rounds"}) {
      if (model.has_key(key) && !stages[name].has_key(key)) stages.member(name).set(key, model[key]);
    }
  }
}

Json load(const RecipeFile& file, Strings chain, Findings& findings) {
  chain.push_back(file.identity);
  Json own = parse(file, findings);
  const Json& extends = own["extends"];
  if (extends.is_null()) return own;

  const Location where{extends.origin(), "extends"};
  if (!extends.is_string()) throw Failure(where.complaint("must be a string", "Name one built-in or one file."));
  const RecipeFile parent = locate(extends.text(), where);
  if (has(chain, parent.identity)) {
    throw Failure(
        where.complaint(fmt::format("these recipes extend each other: {} -> {}", join(chain, " -> "), parent.identity),
                        "Remove one \"extends\"."));
  }
  if (chain.size() == longest_chain) {
    throw Failure(
        where.complaint(fmt::format("more than {} recipes extend each other", longest_chain), "Merge some of them."));
  }
  Json merged = load(parent, chain, findings);
  // Two recipes must not share a work directory just because one extends the other.
  merged.set("name", {});
  merged.set("description", {});
  const Json inherited_stages = merged["stages"];
  apply_patch(merged, own);
  if (!merged["stages"].is_object()) return merged;
  drop_unused_instrumented_builds(inherited_stages, own["stages"], merged.member("stages"));
  drop_orphaned_candidates(own["stages"], merged.member("stages"));
  return merged;
}

}  // namespace

fs::path Location::directory() const { return origin.source ? origin.source->directory : fs::current_path(); }

Finding Location::complaint(std::string_view message, std::string fix, const Code& code) const {
  std::string place;
  if (origin.source) place = origin.source->name + (origin.line > 0 ? fmt::format(":{}: ", origin.line) : ": ");
  if (!path.empty()) place += path + ": ";
  return error(code, place.append(message), std::move(fix));
}

void apply_patch(Json& root, const Json& patch) { merge_into(root, patch, {}); }

Json stage_patch(const std::string& stage, const Json& keys) {
  return Json::object({{"stages", Json::object({{stage, keys}})}});
}

Json combined(Json first, const Json& second) {
  apply_patch(first, second);
  return first;
}

Strings builtin_recipes() {
  Strings names;
  for (const auto& [name, text] : embedded_files()) {
    if (name.starts_with(builtin_folder)) names.push_back(fs::path(name).stem());
  }
  return names;
}

Document load_document(const std::string& recipe) {
  const RecipeFile file = locate(recipe, {});
  Document document{{}, file.stem};
  const Findings fatal = findings_of([&] {
    document.root = load(file, {}, document.findings);
    if (document.root["stages"].is_object()) follow_like(document.root.member("stages"));
  });
  if (fatal.empty()) return document;
  append(document.findings, fatal);
  throw Failure(document.findings);
}

}  // namespace pgo
