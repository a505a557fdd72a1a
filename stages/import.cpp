// The `import` stage: profiles that were made elsewhere, put through the same gates as a training.
#include "stages/common/conversion.hpp"
#include "stages/common/gates.hpp"
#include "stages/common/intake.hpp"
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
                                                "Mend the path.", codes::missing_input));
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
    offers_.profile = kind_;
  }

  // A bad profile should end the run before the baseline is built. Files that are not there yet must wait their turn.
  int lateness() const override {
    Findings unmatched;
    find_files(files_, {}, unmatched);
    return unmatched.empty() ? -1 : 0;
  }

  Strings tools() const override { return converter_tools(kind_, binaries_.empty() ? "" : converter_); }
  Findings check_machine() const override { return check_converter(converter_); }

  Findings preflight(const Recipe& /*recipe*/) const override {
    Findings findings;
    find_files(files_, {}, findings);
    find_files(binaries_, {}, findings);
    return findings;
  }

  Description describe(const Context& context) const override {
    Description description{fmt::format("import profiles for {}", purpose_of(kind_)), {}, {}};
    for (const auto& pattern : files_) description.details.push_back(pattern.path(context.resolver()));
    return description;
  }

  void fingerprint(const Context& context, Fingerprint& fingerprint) const override {
    fingerprint.add("the stage's settings", fmt::format("{} {}", purpose_of(kind_), converter_));
    const Intake intake = make_intake(context);
    for (const auto& file : intake.files) fingerprint.add(file, context.hashes.of(file));
    for (const auto& file : intake.binaries) fingerprint.add(file, context.hashes.of(file));
  }

  Inputs inputs(const Context& context) const override {
    Findings unmatched;
    Inputs result;
    for (const Templates* patterns : {&files_, &binaries_}) {
      for (const auto& file : find_files(*patterns, context.resolver(), unmatched)) result.files.insert(file);
    }
    return result;
  }

  Record run(const Context& context) const override {
    context.runner.progress().activity("reading the profiles");
    Record record;
    const Profile profile = take_in(make_intake(context), context.runner, record.findings);
    throw_if_error(record.findings);
    keep_profile(profile, context, record);
    return record;
  }

  Findings judge(const Record& record) const override {
    return gates_.judge(record.metrics, [&] { return kept_counts(record); });
  }

 private:
  Intake make_intake(const Context& context) const {
    Findings unmatched;
    Intake intake{find_files(files_, context.resolver(), unmatched),
                  std::string(purpose_of(kind_)),
                  find_files(binaries_, context.resolver(), unmatched),
                  context.directory,
                  [&context]() -> const Toolchain& { return *context.toolchain; },
                  true,
                  converter_};
    throw_if_error(unmatched);
    return intake;
  }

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
