// The `import` stage: profiles that were made elsewhere, put through the same gates as a training.
#include "driver/profile/import.hpp"

#include "driver/profile/conversion.hpp"
#include "driver/profile/gates.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

// The files that the patterns stand for. A pattern that matches nothing goes to `unmatched`.
Paths find_files(const Templates& patterns, const Resolver& resolver, Findings& unmatched) {
  std::set<fs::path> files;
  for (const auto& pattern : patterns) {
    const Paths matches = glob_files(pattern.base, pattern.expand(resolver));
    files.insert(matches.begin(), matches.end());
    if (!matches.empty() || (!resolver && !pattern.placeholders().empty())) continue;
    unmatched.push_back(pattern.where.complaint(fmt::format("no file matches {}", pattern.path(resolver).string()),
                                                "Correct the path.", codes::missing_input));
  }
  return {files.begin(), files.end()};
}

class ImportStage : public Stage {
 public:
  ImportStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        files_(fields.patterns("files", Allow::stages)),
        binaries_(fields.patterns("binaries", Allow::stages)),
        kind_(read_purpose(fields)),
        converter_(read_converter(fields, kind_ == ProfileKind::sample)),
        gates_(fields) {
    if (fields.raw("files").items().empty() && !fields.raw("files").is_string()) {
      fields.complain("files", "must name at least one profile", R"(Write "files": ["app.profdata"].)");
    }
    // A bad profile should end the run before the baseline is built. Files that are not there yet must wait their turn.
    Findings unmatched;
    find_files(files_, {}, unmatched);
    traits_ = {.priority = unmatched.empty() ? Traits::Priority::early : Traits::Priority::normal,
               .only_produces = true};
  }

  Offer connect(Links& /*links*/) override { return {.profile = offer_of(kind_)}; }

  Strings tools() const override { return converter_tools(kind_, binaries_.empty() ? "" : converter_); }
  Findings check_machine() const override { return check_converter(converter_); }

  Findings check_inputs(const Recipe& /*recipe*/) const override {
    Findings findings;
    find_files(files_, {}, findings);
    find_files(binaries_, {}, findings);
    return findings;
  }

  Description describe(const StageView& view) const override {
    Description description{fmt::format("import profiles for {}", purpose_of(kind_))};
    for (const auto& pattern : files_) description.details.push_back(pattern.path(view.resolver()));
    return description;
  }

  void declare(const StageView& view, Inputs& inputs) const override {
    inputs.setting("the stage's settings", Strings{std::string(purpose_of(kind_)), converter_});
    Findings unmatched;
    for (const Templates* patterns : {&files_, &binaries_}) {
      for (const auto& file : find_files(*patterns, view.resolver(), unmatched)) inputs.file(file);
    }
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
    workspace.runner.progress().activity("reading the profiles");
    Outputs outputs;
    const ImportRequest request{.files = find_files(files_, view.resolver(), outputs.findings),
                                .purpose = std::string(purpose_of(kind_)),
                                .binaries = find_files(binaries_, view.resolver(), outputs.findings),
                                .directory = workspace.directory,
                                .toolchain = [&]() -> const Toolchain& { return *workspace.toolchain; },
                                .converter = converter_};
    throw_if_error(outputs.findings);
    const ProfileData data = import_profiles(request, workspace.runner, outputs.findings);
    throw_if_error(outputs.findings);
    outputs.profile = keep_profile(data, workspace);
    return outputs;
  }

  Findings judge(const Outputs& outputs) const override {
    return gates_.judge(require_figure(outputs.profile, "a profile"));
  }

 private:
  Templates files_;
  Templates binaries_;
  ProfileKind kind_;
  std::string converter_;
  CoverageGates gates_;
};

}  // namespace

std::unique_ptr<Stage> make_import_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<ImportStage>(name, fields);
}

}  // namespace pgo
