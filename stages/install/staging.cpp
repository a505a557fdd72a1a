#include "stages/install/staging.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/smoke_test.hpp"

namespace pgo {
namespace {

Paths real_files(const fs::path& directory) {
  Paths files = files_below(directory);
  std::erase_if(files, [](const fs::path& file) { return fs::is_symlink(file); });
  return files;
}

}  // namespace

Staging::Staging(const Tree& optimized, const fs::path& prefix, const Workspace& workspace)
    : workspace_(workspace),
      original_(optimized.moved_to(optimized.origin.build_directory)),
      optimized_(optimized),
      prefix_(prefix),
      top_(workspace.directory / "staging"),
      root_(fresh_directory(top_ / prefix.relative_path())) {}

Findings Staging::install(const Strings& components) {
  for (const auto& component : components.empty() ? Strings{""} : components) {
    const size_t before = files_below(top_).size();
    cmake::install(workspace_.runner, original_.directory, prefix_, top_, component, cmake::clean_environment());
    // Install scripts often ignore the failure of what they run.
    if (!component.empty() && files_below(top_).size() == before) {
      fail(codes::tool_failed, fmt::format("the component \"{}\" installed no file", component),
           fmt::format("Add what builds it to the build's targets. The log is in {}.",
                       (workspace_.directory / "logs").string()));
    }
  }
  std::map<std::string, Binary> by_build_id;
  for (const auto& binary : original_.binaries) {
    if (const auto facts = read_elf(binary.file)) by_build_id[facts->build_id] = binary;
  }
  by_build_id.erase("");

  Strings outside;
  for (const auto& file : real_files(top_)) {
    if (!is_within(file, root_)) {
      outside.push_back("/" / file.lexically_relative(top_));
      continue;
    }
    const auto facts = read_elf(file);
    const auto match = facts ? by_build_id.find(facts->build_id) : by_build_id.end();
    if (match == by_build_id.end()) continue;
    const fs::path& rewritten = optimized_.select(match->second.target).file;
    if (require_elf(rewritten).was_bolted()) replace(file, rewritten);
    binaries_.push_back(match->second);
    binaries_.back().file = file.lexically_relative(root_);
  }
  if (outside.empty()) return {};
  return {
      warning(codes::foreign_file,
              fmt::format("the project installs files outside the prefix, which were left out: {}", join_some(outside)),
              "Make their destinations relative through project.defines, or copy them by hand.")};
}

// CMake has changed the installed file's run path, and the rewritten one still has that of the build tree.
void Staging::replace(const fs::path& installed, const fs::path& rewritten) {
  const auto run_path = require_elf(installed).run_path;
  const fs::perms permissions = fs::status(installed).permissions();
  fs::remove(installed);
  fs::copy_file(rewritten, installed);
  workspace_.runner.journal(shell_join({"cp", rewritten, installed}));
  if (require_elf(installed).run_path != run_path) {
    cmake::set_run_path(workspace_.runner, installed, run_path,
                        workspace_.directory / (installed.filename().string() + "-run-path.cmake"));
  }
  fs::permissions(installed, permissions);
  check_edited_binary(rewritten, installed);
}

void Staging::copy_binaries() {
  // Programs find the project's libraries through $ORIGIN, so where there are any, the layout must stay.
  const bool keep_layout = !std::ranges::all_of(optimized_.binaries, &Binary::executable);
  binaries_.clear();
  for (Binary binary : optimized_.binaries) {
    if (binary.executable && !binary.optimized) continue;
    const fs::path from = binary.file;
    binary.file = keep_layout ? from.lexically_relative(optimized_.directory) : "bin" / from.filename();
    const fs::path to = root_ / binary.file;
    fs::create_directories(to.parent_path());
    fs::copy_file(from, to, fs::copy_options::overwrite_existing);
    workspace_.runner.journal(shell_join({"install", "-D", from, to}));
    for (const auto& neighbour : list_directory(from.parent_path())) {
      const fs::path link = to.parent_path() / neighbour.filename();
      if (fs::is_symlink(neighbour) && is_file(neighbour) && fs::equivalent(neighbour, from) && !fs::exists(link)) {
        fs::create_symlink(from.filename(), link);
      }
    }
    binaries_.push_back(binary);
  }
}

void Staging::strip() {
  for (const auto& file : real_files(root_)) {
    if (const auto facts = read_elf(file); !facts || !facts->linked) continue;
    // GNU strip breaks BOLT's output, and exits 0.
    const fs::path stripped = workspace_.directory / "stripped";
    workspace_.runner.require(
        "strip", {{workspace_.toolchain->tool("llvm-strip"), "--keep-section=.note.bolt_info", file, "-o", stripped}});
    check_edited_binary(file, stripped);
    fs::permissions(stripped, fs::status(file).permissions());
    fs::rename(stripped, file);
    workspace_.runner.journal(shell_join({"mv", stripped, file}));
  }
}

}  // namespace pgo
