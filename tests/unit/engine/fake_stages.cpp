#include "tests/unit/engine/fake_stages.hpp"

namespace pgo {
namespace {

class FakeStage : public Stage {
 public:
  FakeStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        of_(read_subject(fields, "of")),
        profile_(fields.reference("profile", Reference::Wants::profile)),
        text_(fields.text("text").value_or("")),
        file_(fields.pattern("file", Allow::params)),
        hidden_(fields.pattern("hidden", Allow::params)),
        copy_to_(fields.pattern("copy_to", Allow::params)),
        rejects_(fields.text("rejects")),
        needs_symbols_(fields.boolean("needs_symbols").value_or(false)),
        directory_(fields.where().directory()) {
    traits_ = {.priority = fields.boolean("late").value_or(false) ? Traits::Priority::late : Traits::Priority::normal,
               .only_produces = kind() == "make" || kind() == "learn",
               .storable = kind() == "learn",
               .writes_anywhere = kind() == "write",
               .measures_time = fields.boolean("timed").value_or(false)};
  }

  Offer connect(Links& /*links*/) override {
    if (kind() == "make") return {.tree = TreeOffer{}};
    return kind() == "learn" ? Offer{.profile = ProfileOffer{}} : Offer{};
  }

  Demands demands(const Requirements& required) const override {
    if (!of_) return {};
    Requirements own = required;
    if (needs_symbols_) own.needs[Need::relocations] = name();
    return {{of_->stage, own}};
  }

  void accept(const Solution& solution, Offer& /*own*/) override { required_ = solution.at(name()).required; }

  Description describe(const StageView& /*view*/) const override {
    const std::string* asker = required_.asker_of(Need::relocations);
    return {asker == nullptr ? "" : "for " + *asker};
  }

  void declare(const StageView& /*view*/, Inputs& inputs) const override {
    inputs.setting("the text", text_);
    if (file_) inputs.file(file_->path());
    inputs.watch(directory_);
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
    std::string made = text_;
    for (const auto& file : {file_, hidden_}) made += file ? read_file(file->path()) : "";
    if (of_) made += read_file(view.tree(of_->stage).directory / "made");
    if (profile_) made += read_file(view.profile(profile_->stage).largest_file);
    if (copy_to_) write_file(copy_to_->path(), made);

    const fs::path file = workspace.directory / (kind() == "learn" ? hash_text(made) : "made");
    write_file(file, made);
    Outputs outputs{.other_files = {file}};
    if (kind() == "make")
      outputs.tree = {.directory = workspace.directory, .source = {}, .binaries = {}, .digest = made};
    if (kind() == "learn") {
      write_file(counts_file_of(file), "");
      outputs.profile = {.files = {{"", file}}, .largest_file = file};
    }
    return outputs;
  }

  Findings judge(const Outputs& outputs) const override {
    if (!rejects_ || !contains(read_file(work_file(outputs)), *rejects_)) return {};
    return {error(profile_ ? codes::stale_profile : codes::below_speedup, "it holds " + *rejects_, "Change that.")};
  }

 private:
  static fs::path work_file(const Outputs& outputs) {
    return outputs.tree ? outputs.tree->directory / "made" : fs::path();
  }

  std::optional<Reference> of_;
  std::optional<Reference> profile_;
  std::string text_;
  std::optional<Template> file_;
  // Read, and not declared.
  std::optional<Template> hidden_;
  std::optional<Template> copy_to_;
  std::optional<std::string> rejects_;
  bool needs_symbols_;
  fs::path directory_;
  Requirements required_;
};

std::unique_ptr<Stage> make_fake(const std::string& name, const Fields& fields) {
  return std::make_unique<FakeStage>(name, fields);
}

}  // namespace

const StageKinds& fake_kinds() {
  static const StageKinds kinds{{"make", make_fake}, {"learn", make_fake}, {"check", make_fake}, {"write", make_fake}};
  return kinds;
}

RunResult WithFakeStages::run(Options options) const {
  if (options.work_dir.empty()) options.work_dir = path("work");
  Recipe loaded = recipe();
  Session session(loaded, fake_kinds(), options);
  RunObserver silent;
  const std::unique_ptr<Executor> executor = make_executor(session, silent);
  Pipeline pipeline(session, *executor, silent);
  pipeline.run();
  return pipeline.result();
}

std::string WithFakeStages::with_status(const RunResult& result, Status status) {
  Strings names;
  for (const auto& stage : result.stages) {
    if (stage.status == status) names.push_back(stage.name);
  }
  return join(names, " ");
}

}  // namespace pgo
