#include "stages/install/deliver.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/tools/prefix.hpp"
#include "driver/util/archive.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/smoke_test.hpp"
#include "stages/install/staging.hpp"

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

Findings prove_it_runs(const DeliveryRequest& request, const Tree& installed, const Workspace& workspace) {
  Findings findings;
  Strings library_directories;
  for (const auto& binary : installed.binaries) {
    if (!binary.executable) add_once(library_directories, binary.file.parent_path());
  }
  Environment env;
  for (const auto& binary : installed.binaries) {
    if (!binary.executable || !installed.emulator.empty() || !require_elf(binary.file).has_interpreter) continue;
    const Strings missing = missing_libraries(binary.file, {}, workspace.runner);
    if (missing.empty()) continue;
    env["LD_LIBRARY_PATH"] = join(library_directories, ":");
    const bool curable = missing_libraries(binary.file, env, workspace.runner).empty();
    findings.push_back(make_finding(
        curable ? Severity::warning : Severity::error, codes::broken_binary,
        fmt::format("{} does not find {} by itself", binary.file.string(), join_some(missing)),
        curable ? R"(Set "CMAKE_INSTALL_RPATH": "$ORIGIN/../lib" in project.defines, or use LD_LIBRARY_PATH.)"
                : "Install the library too: check \"components\" and the project's install rules."));
  }
  throw_if_error(findings);

  if (!request.smoke_test) return findings;
  // The workload may also need programs and data that were not installed.
  Tree subject = request.tree;
  for (auto& binary : subject.binaries) {
    if (const Binary* delivered = installed.find(binary.target)) binary.file = delivered->file;
  }
  smoke_test(*request.smoke_test, subject, workspace, env);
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

}  // namespace

Outputs deliver(const DeliveryRequest& request, const Workspace& workspace) {
  workspace.runner.progress().activity("installing");
  Staging staging(request.tree, request.prefix, workspace);
  Outputs outputs{.installation = Installation{request.prefix, request.archive}};
  if (request.tree.origin.has_install_rules) outputs.findings = staging.install(request.components);
  if (request.components.empty() && std::ranges::none_of(staging.binaries(), &Binary::optimized))
    staging.copy_binaries();
  if (request.strip) staging.strip();
  const fs::path packed =
      request.archive.empty() ? fs::path() : pack(staging.root(), request.archive.filename(), workspace);

  Tree installed{request.prefix, request.tree.source, staging.binaries(), request.tree.emulator};
  for (auto& binary : installed.binaries) binary.file = installed.directory / binary.file;
  workspace.runner.journal(fmt::format("mkdir -p {1} && cp -a {0}/. {1}", shell_quote(staging.root().string()),
                                       shell_quote(request.prefix.string())));
  // Only in their real place can the files show that they run.
  outputs.other_files = update_prefix(staging.root(), request.prefix, request.owner,
                                      [&] { append(outputs.findings, prove_it_runs(request, installed, workspace)); });
  for (const auto& file : outputs.other_files)
    installed.digest = hash_text(installed.digest + file.string() + workspace.hashes.of(file));

  // An owner for each name, so that the archive of an earlier version stays.
  if (!packed.empty())
    append(outputs.other_files, update_prefix(packed, request.archive.parent_path(), request.archive.filename()));
  for (const char* spent : {"staging", "archive"}) remove_tree(workspace.directory / spent);
  outputs.tree = std::move(installed);
  return outputs;
}

}  // namespace pgo
