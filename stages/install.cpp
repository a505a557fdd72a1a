// The `install` stage: delivers the optimized program, and proves that what was delivered runs.
#include "driver/util/archive.hpp"
#include "driver/workload/inputs.hpp"
#include "driver/workload/smoke_test.hpp"
#include "stages/install/deliver.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

class InstallStage : public Stage {
 public:
  InstallStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        of_(read_subject(fields, "of").value_or(Reference{})),
        prefix_(fields.pattern("prefix", Allow::stages)),
        components_(fields.texts("components")),
        components_at_(fields.where("components")),
        strip_(fields.boolean("strip").value_or(false)),
        wants_smoke_test_(fields.boolean("smoke_test").value_or(true)) {
    fields.require("of", "Name the stage whose binaries are installed.");
    refuse_gates(fields);
    if (fields.raw("archive").is_boolean()) {
      if (fields.raw("archive").boolean())
        archive_ =
            Template{{Placeholder{Placeholder::Kind::work_dir}, fmt::format("/{}.tar.gz", fields.recipe().name())}};
    } else {
      archive_ = fields.pattern("archive", Allow::stages);
    }
    if (archive_ && !has_archive_ending(archive_->expand())) {
      fields.complain("archive", "has no ending that tells its format",
                      fmt::format("End it in one of: {}.", join(archive_endings(), ", ")));
    }
    // Whatever can still reject the binaries comes first.
    traits_ = {.priority = Traits::Priority::late, .writes_anywhere = true};
  }

  Offer connect(Links& links) override {
    TreeOffer tree;
    if (!of_.stage.empty()) {
      tree = links.tree(of_.stage);
      links.use_toolchain_of(of_.stage);
    }
    if (tree.form == TreeOffer::Form::installed)
      links.complain({of_.where.complaint("is an install stage itself", "Name a build or bolt stage.")});
    // ctest knows only the build tree.
    if (wants_smoke_test_ && tree.training != nullptr && !tree.training->cases.at(0).ctest)
      links.use(smoke_test_.emplace(smoke_test_of(*tree.training)));
    tree.form = TreeOffer::Form::installed;
    return {.tree = tree};
  }

  Demands demands(const Requirements& required) const override {
    Requirements own = required;
    own.needs[Need::build_id] = name();
    for (const auto& component : components_.empty() ? Strings{""} : components_)
      own.components[component] = components_at_;
    return {{of_.stage, own}};
  }

  Strings tools() const override {
    Strings parts = smoke_test_ ? smoke_test_->tools() : Strings{};
    if (strip_) parts.emplace_back("llvm-strip");
    return parts;
  }

  Findings check_inputs(const Recipe& /*recipe*/) const override {
    Findings findings;
    if (prefix_ && prefix_->placeholders().empty() && !can_write_in(prefix_->path())) {
      findings.push_back(prefix_->where.complaint(fmt::format("cannot write to {}", prefix_->path().string()),
                                                  "Choose a directory of your own, and copy from there.",
                                                  codes::missing_input));
    }
    return findings;
  }

  Description describe(const StageView& view) const override {
    Description description{
        fmt::format("install {}{} into {}", of_.stage, strip_ ? ", stripped," : "", prefix(view).string())};
    if (!components_.empty()) description.details.push_back("components: " + join(components_, ", "));
    if (archive_) description.details.push_back("archive: " + archive(view).string());
    return description;
  }

  void declare(const StageView& view, Inputs& inputs) const override {
    inputs.setting("the stage's settings", std::vector<Json>{prefix(view), components_, strip_, archive(view)});
    const Tree* tree = view.find_tree(of_.stage);
    if (smoke_test_) declare_workload(view.bind(*smoke_test_), tree, inputs);
    if (tree == nullptr) return;
    Paths files;
    for (const auto& input : tree->origin.install_inputs)
      append(files, is_folder(input) ? files_below(input, is_work_directory) : Paths{input});
    inputs.file_group("the files to install", files);
    // A rule with install(CODE) can read anything.
    inputs.watch(tree->source);
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
    return deliver({.tree = view.tree(of_.stage),
                    .prefix = prefix(view),
                    // Recipes of one name are common, and must not take each other's files for leftovers of their own.
                    .owner = fmt::format("{}/{} {}", view.recipe_name, name(),
                                         hash_text(view.places.work_dir.string()).substr(0, 8)),
                    .components = components_,
                    .strip = strip_,
                    .archive = archive(view),
                    .smoke_test = smoke_test_ ? std::optional(view.bind(*smoke_test_)) : std::nullopt},
                   workspace);
  }

 private:
  fs::path prefix(const StageView& view) const {
    return prefix_ ? prefix_->path(view.resolver()) : view.places.work_dir / "install";
  }
  fs::path archive(const StageView& view) const { return archive_ ? archive_->path(view.resolver()) : fs::path(); }

  Reference of_;
  std::optional<Template> prefix_;
  Strings components_;
  Location components_at_;
  bool strip_;
  bool wants_smoke_test_;
  std::optional<Workload> smoke_test_;
  std::optional<Template> archive_;
};

}  // namespace

std::unique_ptr<Stage> make_install_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<InstallStage>(name, fields);
}

}  // namespace pgo
