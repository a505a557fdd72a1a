// The `install` stage: delivers the optimized program, and proves that what was delivered runs.
#include <algorithm>

#include "driver/engine/delivery.hpp"
#include "driver/engine/graph.hpp"
#include "driver/formats/elf.hpp"
#include "driver/util/archive.hpp"
#include "driver/util/shell.hpp"
#include "stages/common/smoke_test.hpp"
#include "stages/install/staging.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

// The libraries that the dynamic loader cannot find for a program.
Strings missing_libraries(const fs::path& program, const Environment& env, Runner& runner) {
  Command command{{program}, env};
  command.env["LD_TRACE_LOADED_OBJECTS"] = "1";
  const ToolRun run = runner.inspect("loader", command);
  if (!run.exit.ok()) {
    throw Failure(run.blame(error(codes::broken_binary,
                                  fmt::format("{} cannot be loaded: it {}", program.string(), run.exit.describe()),
                                  "Try without \"strip\", or with another LLVM release.")));
  }
  Strings missing;
  for_each_line(run.log, [&](std::string_view line) {
    if (line.ends_with("=> not found")) missing.emplace_back(split_words(line).front());
  });
  return missing;
}

class InstallStage : public Stage {
 public:
  InstallStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        of_(read_subject(fields, "of").value_or(Reference{})),
        prefix_(fields.pattern("prefix", Allow::stages)),
        components_(fields.texts("components")),
        components_at_(fields.where("components")),
        strip_(fields.boolean("strip").value_or(false)),
        smoke_test_(fields.boolean("smoke_test").value_or(true)) {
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
    offers_.binaries = true;
    offers_.installed = true;
    offers_.writes_anywhere = true;
  }

  // Whatever can still reject the binaries comes first.
  int lateness() const override { return 1; }

  void connect(Graph& graph) override {
    upstream_ = graph.find(of_.stage);
    if (upstream_ == nullptr) return;
    if (upstream_->offers().installed)
      graph.complain({of_.where.complaint("is an install stage itself", "Name a build or bolt stage.")});
    offers_.workload = upstream_->offers().workload;
    need(Need::build_id, name());
    for (const auto& component : components_.empty() ? Strings{""} : components_)
      expect_component(component, components_at_);
  }

  Strings tools() const override {
    Strings parts = workload_tools(offers_.workload);
    if (strip_) parts.emplace_back("llvm-strip");
    return parts;
  }

  Findings preflight(const Recipe& /*recipe*/) const override {
    Findings findings;
    if (prefix_ && prefix_->placeholders().empty() && !can_write_in(prefix_->path())) {
      findings.push_back(prefix_->where.complaint(fmt::format("cannot write to {}", prefix_->path().string()),
                                                  "Choose a directory of your own, and copy from there.",
                                                  codes::missing_input));
    }
    return findings;
  }

  Description describe(const Context& context) const override {
    Description description{
        fmt::format("install {}{} into {}", of_.stage, strip_ ? ", stripped," : "", prefix(context).string()), {}, {}};
    if (!components_.empty()) description.details.push_back("components: " + join(components_, ", "));
    if (archive_) description.details.push_back("archive: " + archive(context).string());
    return description;
  }

  void fingerprint(const Context& context, Fingerprint& fingerprint) const override {
    fingerprint.add("the stage's settings", Json::object({{"prefix", prefix(context)},
                                                          {"components", components_},
                                                          {"strip", strip_},
                                                          {"archive", archive(context)},
                                                          {"smoke_test", smoke_test_}})
                                                .dump());
    const Record& build = context.records.at(origin());
    fingerprint.add("the result of " + origin(), build.outputs_digest());
    for (const auto& input : build.details["install_inputs"].texts()) {
      for (const auto& file : is_folder(input) ? files_below(input, WorkDir::is_one) : Paths{input}) {
        fingerprint.add("the files to install", file.string() + context.hashes.of(file));
      }
    }
  }

  Record run(const Context& context) const override {
    context.runner.progress().activity("installing");
    const Build& optimized = context.build_of(of_.stage);
    Staging staging(context, context.build_of(origin()), optimized, prefix(context));
    Record record;
    if (context.records.at(origin()).details["has_install_rules"].boolean())
      record.findings = staging.install(components_);
    if (components_.empty() && std::ranges::none_of(staging.binaries(), &Binary::optimized)) staging.copy_binaries();
    if (strip_) staging.strip();
    const fs::path packed = archive_ ? pack(context, staging.root()) : fs::path();

    // Recipes of one name are common, and must not take each other's files for leftovers of their own.
    const std::string owner =
        fmt::format("{}/{} {}", context.recipe.name(), name(), hash_text(context.work.root().string()).substr(0, 8));
    const fs::path previous = context.directory / "previous";
    const bool replaces = back_up_delivery(staging.root(), prefix(context), owner, previous);
    record.other_files = deliver(staging.root(), prefix(context), owner);
    context.runner.journal(fmt::format("mkdir -p {1} && cp -a {0}/. {1}", shell_quote(staging.root().string()),
                                       shell_quote(prefix(context).string())));
    Build installed{prefix(context), optimized.source, staging.binaries(), optimized.emulator};
    for (auto& binary : installed.binaries) binary.file = installed.directory / binary.file;
    // Only in their real place can the files show that they run.
    Findings problems = findings_of([&] { append(record.findings, prove_it_runs(context, installed)); });
    if (has_error(problems) && replaces) {
      deliver(previous, prefix(context), owner);
      problems.back().fix += " The earlier installation has been put back.";
    }
    throw_if_error(problems);

    if (archive_) {
      // An owner for each name, so that the archive of an earlier version stays.
      for (const auto& file : deliver(packed, archive(context).parent_path(), archive(context).filename()))
        record.other_files.push_back(file);
      record.metrics.set("archive", archive(context));
    }
    for (const fs::path& spent : {context.directory / "staging", previous}) remove_tree(spent);
    record.metrics.set("prefix", installed.directory);
    record.build = std::move(installed);
    return record;
  }

 private:
  // The stage that has the build directory.
  const std::string& origin() const {
    return (upstream_->offers().rewritten ? upstream_->upstream() : upstream_)->name();
  }
  fs::path prefix(const Context& context) const {
    return prefix_ ? prefix_->path(context.resolver()) : context.work.root() / "install";
  }
  fs::path archive(const Context& context) const { return archive_ ? archive_->path(context.resolver()) : fs::path(); }

  // Returns a directory with the archive and its checksum.
  fs::path pack(const Context& context, const fs::path& tree) const {
    context.runner.progress().activity("archiving");
    fs::path directory = fresh_directory(context.directory / "archive");
    const std::string file = archive(context).filename();
    write_archive(directory / file, tree, file.substr(0, file.rfind(".tar")),
                  [&] { context.runner.progress().tick(); });
    write_file(directory / (file + ".sha256"), fmt::format("{}  {}\n", hash_file(directory / file), file));
    return directory;
  }

  Findings prove_it_runs(const Context& context, const Build& installed) const {
    Findings findings;
    Strings library_directories;
    for (const auto& binary : installed.binaries) {
      if (!binary.executable) add_once(library_directories, binary.file.parent_path());
    }
    Environment env;
    for (const auto& binary : installed.binaries) {
      if (!binary.executable || !installed.emulator.empty() ||
          !read_elf(binary.file).value_or(ElfFacts{}).has_interpreter)
        continue;
      const Strings missing = missing_libraries(binary.file, {}, context.runner);
      if (missing.empty()) continue;
      env["LD_LIBRARY_PATH"] = join(library_directories, ":");
      const bool curable = missing_libraries(binary.file, env, context.runner).empty();
      findings.push_back(make_finding(
          curable ? Severity::warning : Severity::error, codes::broken_binary,
          fmt::format("{} does not find {} by itself", binary.file.string(), join_some(missing)),
          curable ? R"(Set "CMAKE_INSTALL_RPATH": "$ORIGIN/../lib" in project.defines, or use LD_LIBRARY_PATH.)"
                  : "Install the library too: check \"components\" and the project's install rules."));
    }
    throw_if_error(findings);

    // ctest knows only the build tree. So do the programs and data that were not installed.
    const Workload* workload = offers_.workload;
    if (!smoke_test_ || workload == nullptr || workload->cases.at(0).ctest) return findings;
    Build subject = context.build_of(of_.stage);
    for (auto& binary : subject.binaries) {
      if (const Binary* delivered = installed.find(binary.target)) binary.file = delivered->file;
    }
    smoke_test(context, *workload, subject, env);
    return findings;
  }

  Reference of_;
  std::optional<Template> prefix_;
  Strings components_;
  Location components_at_;
  bool strip_;
  bool smoke_test_;
  std::optional<Template> archive_;
};

}  // namespace

std::unique_ptr<Stage> make_install_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<InstallStage>(name, fields);
}

}  // namespace pgo
