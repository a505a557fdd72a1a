// The `prebuilt` stage: programs and libraries that were built elsewhere, to compare with or to give to BOLT.
#include "driver/compiler/proof.hpp"
#include "driver/util/shell.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

// The directory that holds all the files, and the lib/ and share/ that go with a bin/.
fs::path common_root(const Paths& files) {
  fs::path root = files.at(0).parent_path();
  if (has({"bin", "sbin", "lib", "lib64", "libexec"}, root.filename().string())) root = root.parent_path();
  for (const auto& file : files) {
    while (!is_within(file, root)) root = root.parent_path();
  }
  return root;
}

void link_neighbours(const fs::path& directory, const fs::path& root, const fs::path& tree) {
  for (const auto& entry : list_directory(directory)) {
    const fs::path link = tree / entry.lexically_relative(root);
    if (fs::exists(fs::symlink_status(link)) || is_within(tree, entry)) continue;
    // Another name of a copied file, such as a library's soname, must lead to the copy.
    std::error_code broken;
    const fs::path real = fs::canonical(entry, broken);
    const fs::path copy = tree / real.lexically_relative(root);
    const bool is_copied = !broken && is_within(real, root) && fs::is_regular_file(fs::symlink_status(copy)) &&
                           is_within(fs::canonical(copy), tree);
    fs::create_symlink(is_copied ? copy : entry, link);
  }
}

bool is_library(const fs::path& file) {
  const std::string name = file.filename();
  return name.ends_with(".so") || contains(name, ".so.");
}

// Makes a tree of the files, which are by target. They are copied, so that they cannot change under a later stage.
// Around them are links to their neighbours, since programs find their libraries and their data by their own place.
Tree adopt(const std::map<std::string, fs::path>& files, const fs::path& source, const Workspace& workspace) {
  Paths places;
  for (const auto& [target, file] : files) {
    if (!is_file(file))
      fail(codes::missing_input, file.string() + " does not exist", "Name a program or a shared library.");
    if (!is_library(file) && !is_program(file))
      fail(codes::unsuitable_binary, file.string() + " cannot be run",
           "Name a program or a shared library, or make the file executable.");
    // Keep a program's given name, since some, such as clang++ or xzcat, act by the name that they are started under.
    const fs::path real = fs::canonical(file);
    places.push_back(is_library(file) ? real : real.parent_path() / file.filename());
  }
  const fs::path root = common_root(places);
  Tree tree{fresh_directory(workspace.directory / "tree"), source, {}};
  tree.origin.build_directory = tree.directory;
  for (const auto& [target, file] : files) {
    const fs::path copy = tree.directory / places[tree.binaries.size()].lexically_relative(root);
    fs::create_directories(copy.parent_path());
    fs::copy_file(file, copy, fs::copy_options::overwrite_existing);
    workspace.runner.journal(shell_join({"install", "-D", file, copy}));
    tree.binaries.push_back({target, copy, !is_library(file)});
    tree.digest = hash_text(tree.digest + workspace.hashes.of(copy));
  }
  for (fs::path directory : places) {
    while (directory != root) link_neighbours(directory = directory.parent_path(), root, tree.directory);
  }
  return tree;
}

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
    for (const auto& [target, file] : files_) {
      if (!file->placeholders().empty() || is_file(file->path())) continue;
      findings.push_back(file->where.complaint(file->path().string() + " does not exist",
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
    const Tree tree = adopt(files_for(view), view.places.project_source, workspace);
    for (const auto& [target, where] : required_.binaries) tree.select(target, where);
    throw_if_error(prove_foreign_binaries(tree, required_));
    return {.tree = tree};
  }

 private:
  std::map<std::string, fs::path> files_for(const StageView& view) const {
    std::map<std::string, fs::path> files;
    for (const auto& [target, entry] : files_) {
      const fs::path file = entry->path(view.resolver());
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
