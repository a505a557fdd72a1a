#include "stages/install/deliver.hpp"

#include <algorithm>

#include "driver/tools/prefix.hpp"
#include "driver/util/archive.hpp"
#include "driver/util/shell.hpp"
#include "stages/install/audit.hpp"
#include "stages/install/binary_edits.hpp"
#include "stages/install/comparison.hpp"
#include "stages/install/project_tests.hpp"
#include "stages/install/rules.hpp"
#include "stages/install/static_libraries.hpp"

namespace pgo {
namespace {

// Returns a directory with the archive and its checksum.
fs::path pack(const fs::path& tree, const std::string& file, const Workspace& workspace) {
  workspace.runner.progress().activity("archiving");
  fs::path directory = fresh_directory(workspace.directory / "archive");
  write_archive(directory / file, tree, file.substr(0, file.rfind(".tar")),
                [&] { workspace.runner.progress().tick(); });
  write_file(directory / (file + ".sha256"), fmt::format("{}  {}\n", hash_file(directory / file), file));
  return directory;
}

// No hash stands for them, and the next run must still put back one that has gone.
Paths links_and_empty_directories(const fs::path& root) {
  Paths names;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (entry.is_symlink() || (entry.is_directory() && fs::is_empty(entry)))
      names.push_back(entry.path().lexically_relative(root));
  }
  return names;
}

Paths move_into_place(const DeliveryRequest& request, const StagedTree& staged, const std::function<void()>& check,
                      const Workspace& workspace) {
  const bool is_staging = !request.destdir.empty();
  const fs::path& from = is_staging ? staged.top : staged.root;
  const fs::path& to = is_staging ? request.destdir : request.prefix;
  workspace.runner.journal(
      fmt::format("mkdir -p {1} && cp -a {0}/. {1}", shell_quote(from.string()), shell_quote(to.string())));
  if (!is_staging) return update_prefix(from, to, request.owner, check);
  // A packager ships all that is in the directory, so the driver's list of its files must not stay there.
  return update_prefix_listed_apart(from, to, workspace.shared / "destdirs" / hash_text(to.string()).substr(0, 16),
                                    request.owner, check);
}

}  // namespace

Outputs deliver(const DeliveryRequest& request, const Workspace& workspace) {
  const DeliveryOptions& options = request.options;
  workspace.runner.progress().activity("installing");
  StagedTree staged = stage_install(request.tree, request.prefix, options.components, workspace.directory / "staging",
                                    !request.destdir.empty(), workspace);

  compile_bitcode(staged, request.tree.origin.build_directory, workspace);
  Outputs outputs;
  for (const auto& [name, reference] : request.references)
    append(outputs.findings, match_reference(request, staged, name, workspace));
  append(outputs.findings, staged.findings);
  append(outputs.findings, finish_binaries(request, staged, workspace));
  append(outputs.findings, audit(request, staged, workspace, outputs.statistics));
  throw_if_error(outputs.findings);
  if (options.runs_tests && !request.references.empty()) {
    const auto& [name, reference] = *request.references.begin();
    throw_if_error(run_project_tests(request.tree, reference, name, outputs.statistics, workspace));
  }

  const fs::path packed =
      request.archive.empty() ? fs::path() : pack(staged.root, request.archive.filename(), workspace);
  const fs::path packages =
      options.package.empty() ? fs::path() : make_packages(options.package, request.tree, staged, workspace);

  Tree installed{request.destdir.empty() ? request.prefix : resolve(request.destdir, request.prefix.relative_path()),
                 request.tree.source, staged.binaries, request.tree.emulator};
  for (auto& binary : installed.binaries) binary.file = resolve(installed.directory, binary.file);
  for (const auto& file : staged.files()) {
    if (std::ranges::count(request.tree.origin.static_libraries, file.filename(), &fs::path::filename) > 0)
      installed.origin.static_libraries.push_back(installed.directory / file.lexically_relative(staged.root));
  }
  // Of a program that is installed under several names, the first stands for it.
  std::set<std::string> targets;
  std::erase_if(installed.binaries, [&](const Binary& binary) {
    return (request.destdir.empty() && !is_within(binary.file, installed.directory)) ||
           !targets.insert(binary.target).second;
  });
  const Paths without_content = links_and_empty_directories(staged.root);
  outputs.other_files = move_into_place(
      request, staged, [&] { append(outputs.findings, try_in_place(request, staged, installed, workspace)); },
      workspace);
  for (const auto& name : without_content)
    outputs.reads.add(Observations::Kind::exists, installed.directory / name, workspace.hashes);
  for (const auto& file : outputs.other_files)
    installed.digest = hash_text(installed.digest + file.string() + workspace.hashes.of(file));

  Installation& installation = outputs.installation.emplace(Installation{installed.directory, request.archive});
  // Each archive name is its own owner, so that the archive of an earlier version is not removed.
  if (!packed.empty())
    append(outputs.other_files, update_prefix(packed, request.archive.parent_path(), request.archive.filename()));
  if (!packages.empty())
    append(outputs.other_files,
           installation.packages = update_prefix(packages, request.package_directory, request.owner));
  for (const char* spent : {"staging", "archive", "packages", "tested", "outside"})
    remove_tree(workspace.directory / spent);
  outputs.tree = std::move(installed);
  return outputs;
}

}  // namespace pgo
