// The `prebuilt` stage: programs and libraries that were built elsewhere, to compare with or to give to BOLT.
#include "driver/compiler/proof.hpp"
#include "stages/kinds.hpp"
#include "stages/prebuilt/adopt.hpp"

namespace pgo {
namespace {

class PrebuiltStage : public Stage {
 public:
  PrebuiltStage(const std::string& name, const Fields& fields) : Stage(name, fields) {
    // A file that is of no use should end the run before anything is built.
    traits_ = {.priority = Traits::Priority::early, .only_produces = true};
    refuse_gates(fields);
    if (fields.raw("binaries").is_string())
      files_[""] = fields.pattern("binaries", Allow::stages);
    else
      fields.pattern_map("binaries", Allow::stages, files_);
    std::erase_if(files_, [](const auto& entry) { return !entry.second; });
    if (files_.empty())
      fields.complain("binaries", "must name at least one file", R"(Write "binaries": { "app": "/usr/bin/app" }.)");
  }

  Offer connect(Links& /*links*/) override { return {.tree = TreeOffer{.build_stage = name()}}; }

  void accept(const Solution& solution, Offer& /*own*/) override { required_ = solution.at(name()).required; }

  Findings check_inputs(const Recipe& /*recipe*/) const override {
    Findings findings;
    for (const auto& [target, entry] : files_) {
      const Template& file = entry.value_or(Template{});
      if (!file.placeholders().empty() || is_file(file.path())) continue;
      findings.push_back(file.where.complaint(file.path().string() + " does not exist",
                                              "Name a program or a shared library.", codes::missing_input));
    }
    return findings;
  }

  Description describe(const StageView& view) const override {
    Description description{"take files that were built elsewhere"};
    for (const auto& [target, file] : files_for(view))
      description.details.push_back(fmt::format("{}: {}", target, file.string()));
    return description;
  }

  void declare(const StageView& view, Inputs& inputs) const override {
    inputs.setting("the files", files_for(view));
    inputs.setting("what is required of it", required_.to_json(), Scope::local);
    for (const auto& [target, file] : files_for(view)) inputs.file(file);
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
    Outputs outputs = adopt(files_for(view), view.places.project_source, workspace);
    const Tree& tree = require_figure(outputs.tree, "its binaries");
    for (const auto& [target, where] : required_.binaries) tree.select(target, where);
    throw_if_error(prove_foreign_binaries(tree, required_));
    return outputs;
  }

 private:
  std::map<std::string, fs::path> files_for(const StageView& view) const {
    std::map<std::string, fs::path> files;
    for (const auto& [target, entry] : files_) {
      const fs::path file = entry.value_or(Template{}).path(view.resolver());
      // A lone file stands for whichever target the workloads name.
      const std::string wanted = required_.binaries.empty() ? "" : required_.binaries.rbegin()->first;
      files[target.empty() ? (wanted.empty() ? file.filename().string() : wanted) : target] = file;
    }
    return files;
  }

  TemplateMap files_;
  Requirements required_;
};

}  // namespace

std::unique_ptr<Stage> make_prebuilt_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<PrebuiltStage>(name, fields);
}

}  // namespace pgo
