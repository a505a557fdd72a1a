// recipes/schema.json is for editors. The reader is the authority, and this keeps the two in step.
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "driver/engine/graph.hpp"
#include "stages/kinds.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

fs::path recipes() { return fs::path(SOURCE_ROOT) / "recipes"; }

bool fits_schema(const Json& recipe) {
  using Adapter = valijson::adapters::NlohmannJsonAdapter;
  const auto schema_json = nlohmann::json::parse(read_file(recipes() / "schema.json"));
  const auto recipe_json = nlohmann::json::parse(recipe.dump());
  valijson::Schema schema;
  valijson::SchemaParser().populateSchema(Adapter(schema_json), schema);
  return valijson::Validator().validate(schema, Adapter(recipe_json), nullptr);
}

// One object of every kind.
constexpr const char* everything =
    R"({"version": 1, "params": {"A": {}}, "project": {"source": {"git": "a"}, "commands": {}},
  "workloads": {"w": [{"serve": ["a"], "client": ["b"], "ready": {"port": 1}}, {"ctest": {}}, {"ninja_commands": {"source": "."}},
                      {"compile_commands": {"file": "a"}}]},
  "stages": {"host": {"kind": "build", "resources": {}, "programs": {}},
             "build": {"kind": "build", "gates": {}, "exclude": {"passes": {"files": ["a"]}},
                       "toolchain": {"stage": "host"}},
             "train": {"kind": "train", "of": "build", "for": "bolt", "workload": "w", "gates": {}},
             "import": {"kind": "import", "files": ["a"]},
             "bolt": {"kind": "bolt", "profile": "train", "exclude": {}},
             "tune": {"kind": "tune", "of": "build", "workload": "w", "gates": {}},
             "test": {"kind": "test", "of": "bolt", "workload": "w"},
             "benchmark": {"kind": "benchmark", "of": ["bolt"], "against": "build", "workload": "w", "gates": {},
                  "score": {"pattern": "(a) b"}},
    "prebuilt": {"kind": "prebuilt", "binaries": {"a": "b"}},
             "install": {"kind": "install", "of": {"stage": "bolt"}, "gates": {}},
             "command": {"kind": "command", "run": ["a"]}}})";

TEST(Schema, ListsExactlyTheKeysThatTheReaderAsksFor) {
  Recipe recipe({json(everything), "everything"}, {});
  const Graph graph(recipe, stage_kinds());
  const Json schema = load_json(recipes() / "schema.json");
  std::map<std::string, std::set<std::string>> listed;
  const auto add = [&](const std::string& scope, const Json& definition) {
    const Strings& keys = definition["properties"].keys();
    if (!keys.empty()) listed[scope] = {keys.begin(), keys.end()};
  };
  add("recipe", schema);
  for (const auto& scope : schema["definitions"].keys()) add(scope, schema["definitions"][scope]);

  const std::string reference =
      read_file(fs::path(SOURCE_ROOT) / "docs/recipes.md") + read_file(fs::path(SOURCE_ROOT) / "docs/workloads.md");
  const auto asked = recipe.keys_by_scope();
  EXPECT_EQ(listed.size(), asked.size());
  for (const auto& [scope, keys] : asked) {
    EXPECT_EQ(listed[scope], keys) << scope;
    for (const auto& key : keys) EXPECT_TRUE(contains(reference, "`" + key + "`")) << "the docs lack " << key;
  }
  for (const auto& [kind, factory] : stage_kinds()) EXPECT_TRUE(asked.contains(kind + "_stage")) << kind;
}

TEST(Schema, AcceptsEveryShippedRecipeAndRejectsMistakes) {
  EXPECT_TRUE(fits_schema(json(everything)));
  const Paths files = glob_files(recipes(), "**/*.json", is_work_directory);
  EXPECT_GT(files.size(), 5);
  for (const auto& file : files) {
    if (file.filename() == "schema.json" || contains(file.string(), "/data/")) continue;
    EXPECT_TRUE(fits_schema(load_json(file))) << file;
    Document document = load_document(file);
    const Settings settings =
        document.root["params"].has_key("TRAIN") ? Settings{{"TARGET", "a"}, {"TRAIN", "b"}} : Settings{};
    Recipe recipe(std::move(document), settings);
    Findings findings = findings_of([&] { Graph(recipe, stage_kinds()); });
    if (file.parent_path().filename() == "reports")
      std::erase_if(findings, [&](const Finding& each) { return contains(read_file(file), "Ends in: " + each.code); });
    EXPECT_EQ(text_of(findings), "") << file;
  }
  for (const char* wrong :
       {R"({"version": 1, "stagez": {}})", R"({"version": 1, "stages": {"a": {"kind": "build", "lto": "fat"}}})",
        R"({"version": 1, "stages": {"a": {"kind": "bolt", "rounds": 3}}})"}) {
    EXPECT_FALSE(fits_schema(json(wrong))) << wrong;
  }
}

}  // namespace
}  // namespace pgo
