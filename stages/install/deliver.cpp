#include "stages/install/deliver.hpp"

#include "driver/tools/prefix.hpp"
#include "driver/util/archive.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/smoke_test.hpp"
#include "stages/install/binary_edits.hpp"
#include "stages/install/comparison.hpp"
#include "stages/install/loading.hpp"
#include "stages/install/package.hpp"
#include "stages/install/project_tests.hpp"
#include "stages/install/static_libraries.hpp"

namespace pgo {
namespace {

Severity severity_of_a_loss(const DeliveryRequest& request) {
  return request.options.accepts_differences || request.references.empty() ? Severity::warning : Severity::error;
}

Findings match_references(const DeliveryRequest& request, StagedTree& staged, const Workspace& workspace) {
  Findings findings;
  // The reference install is not part of the result, so it stays out of the journal.
  Runner runner(workspace.directory / "logs" / "reference", workspace.runner.progress(), workspace.runner.jobs());
  const Workspace apart{workspace.directory, workspace.shared, workspace.toolchain, runner, workspace.hashes};
  for (const auto& [name, tree] : request.references) {
    const StagedTree reference =
        stage_install(tree, request.prefix, request.options.components, workspace.directory / "reference", apart);
    // The project's -s was dropped from the link, if a later stage needed the symbols.
    strip_binaries(staged, files_to_strip(staged, reference), workspace);
    drop_relocations(staged, reference, workspace);
    append(findings,
           compare_with_reference({request.tree, staged}, {tree, reference}, name, severity_of_a_loss(request)));
    remove_tree(reference.top);
  }
  return findings;
}

// Applies the edits that the recipe asks for. They come after the comparison, which would report them as differences.
Findings finish_binaries(const DeliveryRequest& request, StagedTree& staged, const Workspace& workspace) {
  Findings findings;
  if (request.tree.origin.splits_dwarf && (request.options.split_debug || !request.options.strip))
    add_dwo_files(request.tree, staged, workspace);
  if (request.options.split_debug && split_debug_info(staged, workspace) == 0) {
    findings.push_back(
        warning(codes::no_line_tables, R"("debug" is "split", and no installed file has debug information)",
                R"(Set "CMAKE_BUILD_TYPE": "RelWithDebInfo" in project.defines, or add "flags": ["-g"].)"));
  }
  if (request.options.strip) strip_binaries(staged, staged.linked_files(), workspace);
  return findings;
}

Findings audit(const DeliveryRequest& request, const StagedTree& staged, const Workspace& workspace, Json& statistics) {
  Findings findings = request.destdir.empty() ? files_outside_the_prefix(staged) : Findings{};
  append(findings, check_programs_load(staged, workspace.runner));
  append(findings, check_archives_link(staged, severity_of_a_loss(request), workspace));
  if (!request.options.strip) append(findings, check_stripped_copies(staged, severity_of_a_loss(request), workspace));
  append(findings, find_work_paths(staged, {workspace.directory.parent_path(), workspace.shared}));
  const Footprint footprint = footprint_of(staged);
  append(findings, check_limits(footprint, request.options.limits));
  statistics.set("size_bytes", footprint.bytes);
  if (!footprint.glibc.empty()) statistics.set("glibc", footprint.glibc);
  const TreeOrigin& origin = request.tree.origin;
  if (!origin.processor_flags.empty()) statistics.set("processor_flags", origin.processor_flags);
  if (!request.tree.binaries.empty() && !origin.build_directory.empty())
    statistics.set("compiler", compiler_of(request.tree));
  return findings;
}

// Whether programs find their libraries can be checked only in the final location.
Findings try_in_place(const DeliveryRequest& request, const StagedTree& staged, const Tree& installed,
                      const Workspace& workspace) {
  Findings findings = request.destdir.empty()
                          ? check_programs_find_libraries(staged, installed.directory, workspace.runner)
                          : Findings{};
  if (!request.smoke_test) return findings;
  // The workload may also need programs and data that were not installed.
  Tree subject = request.tree;
  for (auto& binary : subject.binaries) {
    if (const Binary* delivered = installed.find(binary.target)) binary.file = delivered->file;
  }
  if (has_passed_smoke_test(request.smoke_test->workload, subject, workspace)) return findings;
  const bool needs_help = !findings.empty() || !request.destdir.empty();
  smoke_test(*request.smoke_test, subject, workspace,
             needs_help ? library_path_for(staged, installed.directory) : Environment{});
  return findings;
}

// Returns a directory with the archive and its checksum.
fs::path pack(const fs::path& tree, const std::string& file, const Workspace& workspace) {
  workspace.runner.progress().activity("archiving");
  fs::path directory = fresh_directory(workspace.directory / "archive");
  write_archive(directory / file, tree, file.substr(0, file.rfind(".tar")),
                [&] { workspace.runner.progress().tick(); });
  write_file(directory / (file + ".sha256"), fmt::format("{}  {}\n", hash_file(directory / file), file));
  return directory;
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
  StagedTree staged =
      stage_install(request.tree, request.prefix, options.components, workspace.directory / "staging", workspace);

  compile_bitcode(staged, request.tree.origin.build_directory, workspace);
  Outputs outputs{.findings = match_references(request, staged, workspace)};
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
  outputs.other_files = move_into_place(
      request, staged, [&] { append(outputs.findings, try_in_place(request, staged, installed, workspace)); },
      workspace);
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
