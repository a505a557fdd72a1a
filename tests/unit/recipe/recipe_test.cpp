#include "driver/engine/graph.hpp"
#include "driver/util/resources.hpp"
#include "stages/kinds.hpp"
#include "tests/unit/property.hpp"

namespace pgo {
namespace {

constexpr const char* usual =
    R"("version": 1, "extends": "pgo-bolt", "project": {"targets": ["app"]}, "workloads": {"train": {"run": ["a"]}, "test": {"run": ["b"]}})";

class Recipes : public InDirectory {
 protected:
  std::string order_of(const std::string& text, const Settings& settings = {}) const {
    Recipe recipe(load_document(write("r.json", text)), settings);
    return join(Graph(recipe, stage_kinds()).names(), " ");
  }
  std::string errors_of(const std::string& text, const Settings& settings = {}) const {
    return replace_all(text_of(findings_of([&] { order_of(text, settings); })), path().string() + "/", "");
  }
  static std::string with(const std::string& more) { return fmt::format("{{{}, {}}}", usual, more); }
};

TEST_F(Recipes, AreReadAsPeopleSaveThem) {
  const std::string text =
      "{ // note, }\r\n \"version\": 1, /* ] */\r\n \"stages\": {\"a\": {\"kind\": \"command\", \"run\": [\"x,]\", "
      "\"//\",],},},\r\n}\r\n";
  EXPECT_EQ(order_of("\xEF\xBB\xBF" + text), "a");
  EXPECT_THAT(load_document(path("r.json")).root["stages"]["a"]["run"].texts(), ElementsAre("x,]", "//"));
  std::string wide = "\xFF\xFE";
  for (const char c : text) wide += {c, '\0'};
  EXPECT_THAT(errors_of(wide), HasSubstr("must be saved as UTF-8"));
  EXPECT_THAT(errors_of("{\n\"a\": [,]}"), HasSubstr("r.json:2: "));
}

TEST_F(Recipes, AllMistakesComeAtOnceWithTheirLines) {
  const std::string errors = errors_of(R"({"version": 1, "extends": "pgo",
    "project": {"targest": ["app"], "flags": "-O2"},
    "workloads": {"train": {"run": ["${binray}"], "repeat": 0,
                            "repeat": 0}},
    "stages": {"pgo": {"lto": "thinn"},
               "extra": {"kind": "tset"}}})");
  EXPECT_THAT(errors, HasSubstr(R"(r.json:2: project: unknown key "targest" | Did you mean "targets"?)"));
  EXPECT_THAT(errors, HasSubstr("r.json:2: project.flags: must be a list of strings"));
  EXPECT_THAT(
      errors,
      HasSubstr(
          R"(r.json:3: workloads.train.run[0]: ${binray} is neither a param nor a placeholder | Did you mean "binary"?)"));
  EXPECT_THAT(errors, HasSubstr(R"(r.json:4: the key "repeat" is repeated)"));
  EXPECT_THAT(errors, HasSubstr("r.json:4: workloads.train.repeat: must be a whole number from 1"));
  EXPECT_THAT(errors, testing::ContainsRegex("r.json:5: stages.pgo.lto: .*Did you mean \"thin\""));
  EXPECT_THAT(errors, testing::ContainsRegex("r.json:6: stages.extra.kind: .*Did you mean \"test\""));
}

TEST_F(Recipes, LimitsAreStated) {
  EXPECT_THAT(errors_of(std::string(max_recipe_bytes + 1, ' ')), HasSubstr("larger than 4 MiB"));
  EXPECT_THAT(errors_of(std::string(1'000'000, '[')), HasSubstr("nested more than 64"));
  EXPECT_THAT(text_of(findings_of([] { load_document("/dev/zero"); })), HasSubstr("larger than 4 MiB"));
  EXPECT_THAT(errors_of(R"({"version": 2})"), HasSubstr("Upgrade"));
}

TEST_F(Recipes, CyclesAreNamed) {
  EXPECT_THAT(errors_of(with(R"("stages": {"instrumented": {"after": ["pgo"]}})")),
              HasSubstr("pgo -> train -> instrumented -> pgo"));
  write("s.json", R"({"version": 1, "extends": "r.json"})");
  EXPECT_THAT(errors_of(R"({"version": 1, "extends": "s.json"})"), HasSubstr("r.json -> s.json -> r.json"));
  EXPECT_THAT(errors_of(with(R"("params": {"A": {"default": "${A}${A}${A}${A}${A}"}}, "name": "${A}")")),
              HasSubstr("without end"));
}

TEST_F(Recipes, BuiltInsHaveTheirStagesInOrder) {
  const auto stages = [&](const char* name) { return order_of(replace_all(with(R"("name": "x")"), "pgo-bolt", name)); };
  EXPECT_EQ(stages("pgo"), "baseline instrumented train pgo benchmark install");
  EXPECT_EQ(stages("bolt"), "baseline bolt-train bolt benchmark install");
  EXPECT_EQ(stages("cspgo-bolt"),
            "baseline instrumented train cs-instrumented cs-train pgo bolt-train bolt benchmark install");
}

TEST_F(Recipes, RemovedStagesDropOutAndInstallComesLast) {
  EXPECT_EQ(
      order_of(with(
          R"("stages": {"benchmark": null, "baseline": null, "check": {"kind": "test", "of": "bolt", "workload": "test"}})")),
      "instrumented train pgo bolt-train bolt check install");
  EXPECT_THAT(errors_of(with(R"("stages": {"train": null})")),
              HasSubstr(R"(stages.pgo.profile: the stage "train" was removed)"));
}

TEST_F(Recipes, ABenchmarkThatIsLikeAnotherGoesWithIt) {
  const std::string second = R"("second": {"kind": "benchmark", "like": "benchmark", "workload": "train"})";
  EXPECT_THAT(order_of(with(R"("stages": {)" + second + "}")), HasSubstr("second"));
  EXPECT_THAT(order_of(with(R"("stages": {"benchmark": null, )" + second + "}")), Not(HasSubstr("second")));
  EXPECT_THAT(errors_of(with(R"("stages": {"second": {"kind": "benchmark", "like": "other"}})")),
              HasSubstr("stages.second.like"));
}

TEST_F(Recipes, WrongPairingsFailBeforeAnythingRuns) {
  EXPECT_THAT(errors_of(with(R"("stages": {"bolt": {"profile": "train"}})")), HasSubstr("which BOLT cannot use"));
  EXPECT_THAT(errors_of(with(R"("stages": {"late": {"kind": "build", "profile": "bolt-train"}})")),
              HasSubstr("which the compiler cannot use"));
  EXPECT_THAT(errors_of(with(R"("stages": {"train": {"of": "baseline"}})")), HasSubstr("is not instrumented"));
  EXPECT_THAT(errors_of(with(R"("stages": {"bolt-train": {"of": "instrumented"}})")), HasSubstr("is instrumented"));
  EXPECT_THAT(errors_of(with(R"("stages": {"pgo": {"profile": "baseline"}})")), HasSubstr("makes no profile"));
  EXPECT_THAT(errors_of(with(R"("stages": {"pgo": {"instrument": "ir"}})")), HasSubstr("in one build"));
  EXPECT_THAT(errors_of(replace_all(with(R"("stages": {"pgo": {"lto": "off"}})"), "pgo-bolt", "cspgo-bolt")),
              HasSubstr("same \"lto\""));
}

TEST_F(Recipes, AParamWithoutAValueIsAnErrorOnlyWhereItIsUsed) {
  const std::string bare = R"({"version": 1, "extends": "pgo"})";
  EXPECT_THAT(errors_of(bare), AllOf(HasSubstr("--set TARGET="), HasSubstr("--set TRAIN="), Not(HasSubstr("TEST"))));
  EXPECT_EQ(errors_of(bare, {{"TARGET", "a"}, {"TRAIN", "b"}}), "");
  EXPECT_THAT(errors_of(bare, {{"TRAINN", "b"}}), HasSubstr("Did you mean \"TRAIN\"?"));
}

TEST_F(Recipes, MergingAndPathsFollowTheFileThatWroteThem) {
  write("shared/base.json", R"({"version": 1, "params": {"DATA": {"default": "data"}, "GIVEN": {}},
      "project": {"caches": ["a.cmake", "${DATA}/b", "${GIVEN}/c", "$${x}${recipe_dir}"], "defines": {"A": 1, "B": 2}, "flags": ["-a"]},
      "workloads": {"w": {"run": ["x"], "repeat": 5}}})");
  Recipe recipe(load_document(write("r.json", R"({"version": 1, "extends": "shared/base.json",
      "project": {"source": "src", "defines": {"A": null, "C": "c"}, "flags": ["-b"]}, "workloads": {"w": {"shell": "y"}}})")),
                {{"GIVEN", "${DATA}"}});
  Uses uses;
  const Fields fields = recipe.fields(uses).object("project", "project");
  const Project project = read_project(fields, fields);
  EXPECT_EQ(recipe.name(), "r");
  EXPECT_EQ(project.source.path(), path("src"));
  EXPECT_EQ(project.caches[0].path(), path("shared/a.cmake"));
  EXPECT_EQ(project.caches[1].path(), path("shared/data/b"));
  EXPECT_EQ(project.caches[2].path(), fs::current_path() / "${DATA}/c");
  EXPECT_EQ(project.caches[3].expand(), "${x}" + path("shared").string());
  EXPECT_EQ(expand_environment(project.defines, {}), (Environment{{"A", std::nullopt}, {"B", "2"}, {"C", "c"}}));
  EXPECT_THAT(expand_all(project.flags), ElementsAre("-b"));
  EXPECT_EQ(read_workload(fields, "w").cases.at(0).repeat, 1);
}

TEST_F(Recipes, GarbledOnesGiveFindingsAndNothingWorse) {
  const std::string original(embedded_files().at("recipes/pgo.json"));
  check_property([&] {
    const std::string text = garbled(original);
    assert_ends_well({"invalid-recipe"}, [&] { order_of(text, {{"TARGET", "a"}, {"TRAIN", "b"}}); });
  });
}

TEST_F(Recipes, AnyValueUnderAnyKeyGivesFindingsAndNothingWorse) {
  const Strings stages{"baseline", "instrumented", "train", "pgo", "bolt-train", "bolt", "benchmark", "install"};
  const Strings keys{"kind", "of",        "profile",    "against", "after", "workload",
                     "for",  "toolchain", "instrument", "gates",   "flags"};
  Strings values{"null",  "7",      "[]",         "{}",          "\"\"",     "true",
                 "[[1]]", "\"cs\"", "\"import\"", "\"command\"", "\"test\"", R"({"stage": "pgo"})"};
  for (const auto& stage : stages) values.push_back(Json(stage).dump());
  check_property([&] {
    const auto pick = [](const Strings& list) { return *rc::gen::elementOf(list); };
    Json changes;
    for (int i = 0; i < 3; ++i) changes.member(pick(stages)).set(pick(keys), json(pick(values)));
    assert_ends_well({"invalid-recipe"}, [&] { order_of(with("\"stages\": " + changes.dump())); });
  });
}

}  // namespace
}  // namespace pgo
