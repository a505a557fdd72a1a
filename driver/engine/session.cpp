#include "driver/engine/session.hpp"

#include <algorithm>

#include "driver/engine/experiment.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

WorkDir work_dir_for(const Recipe& recipe, const Options& options) {
  const WorkDir work(options.work_dir.empty() ? WorkDir::default_parent() / recipe.name() : options.work_dir);
  return options.stages_below.empty() ? work : work.with_stages_below(options.stages_below);
}

Recipe& with_checkouts_in(const WorkDir& work, Recipe& recipe) {
  recipe.keep_checkouts_in(work.shared() / "sources");
  return recipe;
}

}  // namespace

Session::Session(Recipe& recipe, const StageKinds& kinds, Options options)
    : recipe_(recipe),
      kinds_(kinds),
      options_(std::move(options)),
      work_(work_dir_for(recipe, options_)),
      graph_(with_checkouts_in(work_, recipe), kinds, options_.llvm),
      toolchains_(graph_),
      hashes_(load_json(work_.hashes())) {
  const auto check_name = [&](const char* option, const std::string& name) {
    if (graph_.has_stage(name)) return;
    fail(codes::invalid_usage, fmt::format("{} {}: the recipe has no such stage", option, name),
         suggest(name, graph_.names()));
  };
  if (!options_.until.empty()) check_name("--until", options_.until);
  for (const auto& name : options_.redo) check_name("--redo", name);
  for (const Stage* stage : graph_.stages()) {
    selected_.push_back(stage);
    if (stage->name() == options_.until) break;
  }
  for (const auto& [name, param] : recipe.params())
    params_[name] = {recipe.param_text(name), param.used_in_placeholder};
}

StageView Session::recipe_view_of(const Stage& stage) const {
  StageView view{.recipe_name = recipe_.name(),
                 .places = {.work_dir = work_.root(),
                            .shared = work_.shared(),
                            .project_source = graph_.project_source(),
                            .front_end_cache = options_.front_end_cache,
                            .profile_store = options_.profile_store,
                            .bundle_root = recipe_.moved_to()},
                 .directory = work_.stage(stage.name()),
                 .params = params_};
  for (const auto& name : graph_.inputs_of(stage)) view.inputs[name] = nullptr;
  return view;
}

StageView Session::view_of(const Stage& stage) {
  StageView view = recipe_view_of(stage);
  view.toolchain = toolchains_.of(stage, records_);
  for (auto& [name, outputs] : view.inputs) {
    if (const auto record = records_.find(name); record != records_.end()) outputs = &record->second.outputs;
  }
  view.recipe = &recipe_.json();
  view.run_changed_recipe = [this, directory = view.directory](const Json& patch, const Strings& stages,
                                                               Runner& runner) {
    Experiment experiment(*this, patch, directory);
    std::vector<Outputs> outputs;
    for (const auto& name : stages) outputs.push_back(experiment.bring_up_to_date(name, runner));
    return outputs;
  };
  view.earlier_winner = race().winner();
  for (const auto& [name, record] : records_) {
    if (graph().has_stage(name) && graph().at(name).traits().load == Traits::Load::job_slots)
      view.seconds_of_builds[name] = record.seconds;
  }
  view.is_redone = has(options_.redo, stage.name());
  view.others.run_meanwhile = others_run_meanwhile_;
  view.others.run_elsewhere = options_.slurm;
  view.others.trees = [this] {
    Trees trees;
    for (const auto& [name, record] : records_) {
      if (record.outputs.tree) trees[name] = *record.outputs.tree;
    }
    return trees;
  };
  return view;
}

Inputs Session::recipe_inputs_of(const Stage& stage) const {
  Inputs inputs;
  stage.declare(recipe_view_of(stage), inputs);
  return inputs;
}

JobSlots Session::job_slots(const Stage& stage) const {
  // On a cluster, each stage has a machine to itself.
  return {work_.shared() / (options_.slurm ? "job-slots-" + stage.name() : "job-slots"), options_.jobs,
          std::max(options_.jobs, static_cast<int>(usable_memory() / gibibyte))};
}

Resources Session::estimate() const {
  Resources total;
  for (const Stage* stage : selected_) {
    if (is_file(work_.record(stage->name())) || graph().is_spare(*stage)) continue;
    total.disk += stage->resources().disk;
    total.memory = std::max(total.memory, stage->resources().memory);
  }
  return total;
}

}  // namespace pgo
