// The `install` stage: delivers the best of some stages, and proves that what was delivered runs.
#include <algorithm>

#include "driver/build_system/outside_inputs.hpp"
#include "driver/engine/race.hpp"
#include "driver/tools/prefix.hpp"
#include "driver/util/archive.hpp"
#include "driver/workload/inputs.hpp"
#include "driver/workload/smoke_test.hpp"
#include "stages/install/deliver.hpp"
#include "stages/install_candidates.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

using Form = TreeOffer::Form;

DeliveryOptions read_options(const Fields& fields) {
  const Fields gates = fields.object("gates", "install_gates");
  DeliveryOptions options{.components = fields.texts("components"),
                          .strip = fields.boolean("strip").value_or(false),
                          .split_debug = fields.choice("debug", {"keep", "split"}) == "split",
                          .package = fields.text("package").value_or(""),
                          .max_size = gates.integer("max_size", 1, uint64_t{1} << 50U),
                          .max_glibc = gates.text("max_glibc").value_or(""),
                          .accepts_differences = !gates.boolean("same_install").value_or(true),
                          .runs_tests = fields.boolean("tests").value_or(false)};
  // As a number, 2.30 would read as 2.3.
  if (gates.has("max_glibc") &&
      (!gates.raw("max_glibc").is_string() || version_in(options.max_glibc) != options.max_glibc))
    gates.complain("max_glibc", "is not a version", R"(Write it in quotes, as "2.31".)");
  return options;
}

std::optional<Template> read_archive(const Fields& fields) {
  if (fields.raw("archive").is_boolean()) {
    if (!fields.raw("archive").boolean()) return std::nullopt;
    return Template{{Placeholder{Placeholder::Kind::work_dir}, fmt::format("/{}.tar.gz", fields.recipe().name())}};
  }
  auto archive = fields.pattern("archive", Allow::stages);
  if (archive && !has_archive_ending(archive->expand()))
    fields.complain("archive", "has no ending that tells its format",
                    fmt::format("End it in one of: {}.", join(archive_endings(), ", ")));
  return archive;
}

// Each directory with its permissions. An install copies these too, even where a directory is empty.
Strings directories_below(const fs::path& top) {
  Strings found{fmt::format("{} {}", top.string(), static_cast<int>(fs::status(top).permissions()))};
  for (const auto& entry : list_directory(top)) {
    if (fs::is_directory(fs::symlink_status(entry)) && !holds_no_inputs(entry)) append(found, directories_below(entry));
  }
  return found;
}

class InstallStage : public Stage {
 public:
  InstallStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        candidates_(fields),
        prefix_(fields.pattern("prefix", Allow::stages)
                    .value_or(Template{{Placeholder{Placeholder::Kind::work_dir}, "/install"}})),
        destdir_(fields.pattern("destdir", Allow::stages)),
        options_(read_options(fields)),
        components_at_(fields.where("components")),
        references_(fields.references("against", Reference::Wants::binaries)),
        wants_smoke_test_(fields.boolean("smoke_test").value_or(true)),
        archive_(read_archive(fields)) {
    // $DESTDIR applies only if the recipe sets a prefix, since nobody packages the default one in the work directory.
    if (const std::string inherited = environment_value("DESTDIR").value_or("");
        !destdir_ && fields.has("prefix") && !inherited.empty())
      destdir_ = Template{{inherited}, fields.where("prefix"), fs::current_path()};
    // Install last, after every stage that could still reject the binaries.
    traits_ = {.priority = Traits::Priority::late, .writes_anywhere = true};
  }

  Offer connect(Links& links) override {
    if (candidates_.empty()) return {.tree = TreeOffer{Form::installed}};
    candidates_.connect(links);
    subjects_ = candidates_.preferences().stages;
    TreeOffer tree = links.tree(subjects_.at(0));
    links.use_toolchain_of(subjects_[0]);
    for (const auto& stage : subjects_) {
      if (tree.training == nullptr) tree.training = links.tree(stage).training;
    }
    std::erase_if(references_, [&](const Reference& reference) {
      const TreeOffer& other = links.tree(reference.stage);
      return other.source.empty() || other.source != tree.source;
    });
    // A ctest workload cannot be the smoke test, since ctest runs only in the build tree.
    if (wants_smoke_test_ && tree.training != nullptr && !tree.training->cases.at(0).ctest)
      links.use(smoke_test_.emplace(smoke_test_of(*tree.training)));
    tree.form = Form::installed;
    return {.tree = tree};
  }

  bool can_do_without(const std::string& input) const override {
    return subjects_.size() > 1 && candidates_.includes(input) &&
           std::ranges::count(references_, input, &Reference::stage) == 0;
  }

  void accept(const Solution& solution, Offer& /*own*/) override {
    std::ranges::copy_if(subjects_, std::back_inserter(may_drop_out_),
                         [&](const std::string& name) { return solution.at(name).is_candidate; });
  }

  Demands demands(const Requirements& required) const override {
    Requirements installable{.needs = {{Need::build_id, name()}}, .accepts_differences = options_.accepts_differences};
    if (options_.components.empty()) installable.components[""] = components_at_;
    for (const auto& component : options_.components) installable.components[component] = components_at_;
    // A prefix inside another stage is not known while configuring.
    if (std::ranges::all_of(prefix_.placeholders(),
                            [](const Placeholder& each) { return each.kind == Placeholder::Kind::work_dir; }))
      installable.prefix = prefix_;
    Demands demands;
    for (const auto& reference : references_) demands[reference.stage] = installable;
    if (!options_.package.empty()) installable.needs[Need::cpack] = name();
    installable.add(required);
    for (const auto& stage : subjects_) demands[stage] = installable;
    return demands;
  }

  Strings tools() const override {
    Strings parts = smoke_test_ ? smoke_test_->tools() : Strings{};
    if (options_.strip) parts.emplace_back("llvm-strip");
    if (options_.split_debug) parts.emplace_back("llvm-objcopy");
    return parts;
  }

  Findings check_inputs(const Recipe& /*recipe*/) const override {
    const Template& place = destdir_ ? *destdir_ : prefix_;
    if (!place.placeholders().empty() || can_write_in(place.path())) return {};
    return {place.where.complaint(fmt::format("cannot write to {}", place.path().string()),
                                  "Choose a directory of your own, or add a \"destdir\" and copy from there.",
                                  codes::missing_input)};
  }

  Findings check_machine() const override {
    if (options_.package.empty() ||
        contains(query_program({"cpack", "--help"}).value_or(""), "\n  " + options_.package + " "))
      return {};
    return {where().complaint(fmt::format("CPack has no generator named \"{}\"", options_.package),
                              "`cpack --help` lists them. TGZ, DEB and RPM are common.")};
  }

  Description describe(const StageView& view) const override {
    Description description{fmt::format("install {}{} into {}", subjects_.at(0), options_.strip ? ", stripped," : "",
                                        prefix_.path(view.resolver()).string())};
    Strings& details = description.details;
    if (subjects_.size() > 1)
      details.push_back("unless one of these is measurably faster: " +
                        join({subjects_.begin() + 1, subjects_.end()}, ", "));
    if (destdir_) details.push_back("staged under " + path_of(destdir_, view).string());
    if (!options_.components.empty()) details.push_back("components: " + join(options_.components, ", "));
    if (archive_) details.push_back("archive: " + path_of(archive_, view).string());
    if (!options_.package.empty()) details.push_back("package: cpack -G " + options_.package);
    return description;
  }

  void declare(const StageView& view, Inputs& inputs) const override {
    // The limits must hold before anything is replaced, so they are settings here, and not judged afterwards.
    inputs.setting(
        "the stage's settings",
        std::vector<Json>{prefix_.path(view.resolver()), path_of(destdir_, view), options_.components, options_.strip,
                          options_.split_debug, path_of(archive_, view), options_.package, options_.max_size,
                          options_.max_glibc, options_.accepts_differences, options_.runs_tests});
    const InstallChoice choice = choose(view, "");
    inputs.setting("the benchmark's verdict",
                   std::vector<Json>{choice.order, choice.reason, to_json(choice.rejections)}, Scope::local);
    const Tree* tree = choice.order.empty() ? nullptr : view.find_tree(choice.order[0]);
    if (smoke_test_) declare_workload(view.bind(*smoke_test_), tree, inputs);
    if (tree == nullptr) return;
    Paths files;
    for (const auto& input : tree->origin.install_inputs) {
      append(files, is_folder(input) ? files_below(input, is_work_directory) : Paths{input});
      if (is_folder(input)) inputs.setting("the directories to install", directories_below(input), Scope::local);
    }
    inputs.file_group("the files to install", files);
    inputs.watch_closely();
    // A rule with install(CODE) can read anything.
    inputs.watch(tree->source);
    // The earlier winner, or a failed check, may have any of them installed.
    for (const auto& stage : choice.order) inputs.watch_copy(view.tree(stage).origin.source_copy);
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
    InstallChoice choice = choose(view, view.earlier_winner);
    for (const auto& stage : choice.order) {
      Outputs outputs;
      Findings problems = findings_of([&] { outputs = install(stage, view, workspace); });
      if (problems.empty()) return with_reasons(std::move(outputs), stage, choice);
      Finding& failure = *std::ranges::find(problems, Severity::error, &Finding::severity);
      failure.side = stage;
      if (stage == choice.order.back() || !leaves_room_for_another(stage, failure)) throw Failure(problems);
      choice.rejections.push_back(failure);
    }
    throw_if_error(choice.rejections);
    fail(codes::candidate_dropped, "every stage that could be installed has dropped out",
         "Add a plain build to \"of\".");
  }

 private:
  // The rules may copy files from outside the source. They stand in the build's own scripts, or in one beside those.
  Outputs install(const std::string& stage, const StageView& view, const Workspace& workspace) const {
    const auto request = request_for(stage, view);
    const fs::path& source = request.tree.source;
    const BuildSpec spec{.source = source,
                         .install_prefix = request.destdir.empty() ? request.prefix : request.destdir,
                         .stores = {request.archive, request.package_directory},
                         .roots = {source}};
    if (!request.tree.origin.has_install_rules) return deliver(request, workspace);
    std::optional<OutsideInputs> outside;
    workspace.runner.progress().unwatched([&] {
      outside.emplace(spec, workspace, list_directory(source), join(request.tree.origin.install_command, "\n"));
    });
    Outputs outputs = deliver(request, workspace);
    outputs.reads.add(outside.value().finish({}));
    for (const Outputs* input : view.inputs | std::views::values) {
      if (input != nullptr) outputs.reads.add(input->reads.only(Observations::Kind::place));
    }
    return outputs;
  }

  bool leaves_room_for_another(const std::string& stage, const Finding& failure) const {
    if (failure.is(codes::install_differs) || failure.is(codes::output_differs)) return true;
    return has(may_drop_out_, stage) && (failure.status == ExitStatus::rejected || failure.is(codes::workload_failed) ||
                                         failure.is(codes::tool_failed));
  }

  Outputs with_reasons(Outputs outputs, const std::string& chosen, const InstallChoice& choice) const {
    outputs.installation.value().chosen = chosen;
    for (const auto& rejection : choice.rejections) {
      Finding& finding = outputs.findings.emplace_back(as_drop_out(rejection, rejection.side));
      finding.fix = rejection.fix;
      finding.side = rejection.side;
      // Losing on time is what a race is for.
      if (rejection.is(codes::below_speedup)) finding.severity = Severity::note;
    }
    if (!choice.reason.empty() && chosen == choice.order[0] && candidates_.has_favourite()) {
      outputs.findings.push_back(
          note(codes::other_stage_installed, fmt::format("{} was installed, as {}", chosen, choice.reason),
               fmt::format("To have {0} all the same, set \"of\": \"{0}\" on this stage.", subjects_[0])));
    }
    return outputs;
  }

  DeliveryRequest request_for(const std::string& chosen, const StageView& view) const {
    DeliveryRequest request{
        .tree = view.tree(chosen),
        .prefix = prefix_.path(view.resolver()),
        // The owner includes the work directory, or two recipes of one name would remove each other's files.
        .owner = fmt::format("{}/{} {}", view.recipe_name, name(), owners_mark(view.places.work_dir)),
        .options = options_,
        .destdir = path_of(destdir_, view),
        .archive = path_of(archive_, view),
        .package_directory = view.places.work_dir / "packages",
        .smoke_test = smoke_test_ ? std::optional(view.bind(*smoke_test_)) : std::nullopt};
    for (const auto& reference : references_) {
      if (reference.stage != chosen) request.references[reference.stage] = view.tree(reference.stage);
    }
    return request;
  }

  static fs::path path_of(const std::optional<Template>& path, const StageView& view) {
    return path ? path->path(view.resolver()) : fs::path();
  }

  InstallChoice choose(const StageView& view, const std::string& earlier_winner) const {
    std::vector<GatedMeasurement> evidence;
    for (const auto& [benchmark, gates] : candidates_.benchmarks()) {
      if (const Outputs* outputs = view.find(benchmark); outputs != nullptr && outputs->measurement)
        evidence.push_back({*outputs->measurement, gates});
    }
    Preferences preferences = candidates_.preferences();
    preferences.earlier_winner = earlier_winner;
    std::erase_if(preferences.stages, [&](const std::string& stage) { return view.find(stage) == nullptr; });
    return choose_stage(preferences, evidence);
  }

  InstallCandidates candidates_;
  Strings may_drop_out_;
  Template prefix_;
  std::optional<Template> destdir_;
  DeliveryOptions options_;
  Location components_at_;
  std::vector<Reference> references_;
  bool wants_smoke_test_;
  std::optional<Workload> smoke_test_;
  std::optional<Template> archive_;
};

}  // namespace

std::unique_ptr<Stage> make_install_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<InstallStage>(name, fields);
}

}  // namespace pgo
