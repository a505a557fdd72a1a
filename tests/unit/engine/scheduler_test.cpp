#include "tests/unit/engine/fake_stages.hpp"

namespace pgo {
namespace {

class Scheduling : public WithFakeStages {
 protected:
  // The stages that could run side by side if each took equally long: "a b | c".
  std::string waves() const {
    Recipe loaded = recipe();
    const Graph graph(loaded, fake_kinds());
    Scheduler scheduler(graph, graph.stages());
    Strings waves;
    for (;;) {
      Strings wave;
      while (const Stage* stage = scheduler.take_ready()) wave.push_back(stage->name());
      if (wave.empty()) return join(waves, " | ");
      for (const auto& name : wave) scheduler.finish(graph.at(name));
      waves.push_back(join(wave, " "));
    }
  }
};

TEST_F(Scheduling, StagesWaitForTheirInputsAndForWhatAfterNames) {
  set_stages(R"({"a": {"kind": "make"}, "b": {"kind": "make"}, "c": {"kind": "check", "of": "a"},
                 "d": {"kind": "make", "after": "c"}})");
  EXPECT_EQ(waves(), "a b | c | d");
}

TEST_F(Scheduling, ALateStageWaitsForAllThatCanRejectIt) {
  set_stages(R"({"a": {"kind": "make"}, "ship": {"kind": "make", "of": "a", "late": true},
                 "b": {"kind": "make", "of": "a"}, "c": {"kind": "check", "of": "b"}})");
  EXPECT_EQ(waves(), "a | b | c | ship");
}

TEST_F(Scheduling, NoStageOvertakesACommand) {
  set_stages(R"({"a": {"kind": "make"}, "w": {"kind": "write"}, "b": {"kind": "make"}})");
  EXPECT_EQ(waves(), "a w | b");
}

TEST_F(Scheduling, RequirementsFlowBackwardsAlongDataEdgesOnly) {
  set_stages(R"({"a": {"kind": "make"}, "other": {"kind": "make"}, "b": {"kind": "make", "of": "a"},
                 "c": {"kind": "check", "of": "b", "after": "other", "needs_symbols": true}})");
  Recipe loaded = recipe();
  const Graph graph(loaded, fake_kinds());
  EXPECT_EQ(graph.at("a").describe({}).summary, "for c");
  EXPECT_EQ(graph.at("other").describe({}).summary, "");
  EXPECT_THAT(graph.inputs_of(graph.at("c")), ElementsAre("b"));
  EXPECT_THAT(graph.prerequisites_of(graph.at("c")), ElementsAre("other", "b"));
}

TEST_F(Scheduling, AStageSeesOnlyItsDeclaredInputs) {
  set_stages(R"({"a": {"kind": "make"}, "b": {"kind": "make"}, "c": {"kind": "check", "of": "a", "after": "b"}})");
  Recipe loaded = recipe();
  const Session session(loaded, fake_kinds(), {path("work")});
  const StageView view = session.recipe_view_of(session.graph().at("c"));
  EXPECT_EQ(view.find("a"), nullptr);
  EXPECT_THROW(view.find("b"), std::logic_error);
}

}  // namespace
}  // namespace pgo
