#include "stages/bolt/rewrite.hpp"

#include "driver/build_system/contents.hpp"
#include "driver/build_system/mirror.hpp"
#include "driver/formats/elf.hpp"
#include "driver/profile/fit.hpp"
#include "driver/profile/profile_data.hpp"
#include "driver/recipe/exclusions.hpp"
#include "driver/tools/bolt.hpp"
#include "driver/tools/objcopy.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/smoke_test.hpp"
#include "stages/bolt/opaque_functions.hpp"

namespace pgo {
namespace {

// The part of a profile that names functions of one binary.
struct Match {
  Binary binary;
  fs::path profile;
  double count = 0;
};

ProfileCounts counts_of(const fs::path& profile_file) { return load_counts(counts_file_of(profile_file)); }

// One imported file may serve several binaries, so a function is stale only if none of them has it.
std::vector<Match> match_binaries(const Tree& tree, const Profile& profile, Staleness& staleness) {
  std::vector<Match> matches;
  std::map<fs::path, std::set<std::string, std::less<>>> defined;
  for (const auto& binary : tree.optimized()) {
    const fs::path file = profile.file_for(binary.target);
    if (file.empty()) continue;
    auto names = function_names(binary.file);
    Staleness of_this_binary;
    if (const double count = match_by_name(counts_of(file), names, of_this_binary); count > 0)
      matches.push_back({binary, file, count});
    defined[file].merge(names);
  }
  for (const auto& [file, names] : defined) match_by_name(counts_of(file), names, staleness);
  return matches;
}

struct DebugInput {
  // The binary itself, or a copy that holds all its debug information, uncompressed.
  fs::path file;
  Strings flags = {};
  // The compression to apply again after BOLT; empty for none.
  std::string compression = {};
};

fs::path copies_directory(const Workspace& workspace) { return workspace.directory / "inputs"; }

// Empty if the project made none.
fs::path find_debug_file(const Tree& tree, const Binary& binary, const ElfFacts& facts) {
  const fs::path beside = binary.file.parent_path();
  Paths candidates{beside / facts.debug_link, beside / ".debug" / facts.debug_link};
  append(candidates, products_of(tree));
  for (const auto& file : candidates) {
    if (!is_file(file) || read_file(file, 4) != "\177ELF") continue;
    if (const auto other = read_elf(file); other && other->has_debug_info() && other->build_id == facts.build_id)
      return file;
  }
  return {};
}

void join_debug_file(const fs::path& binary, const fs::path& debug_file, const fs::path& output,
                     const Workspace& workspace) {
  const fs::path plain = output.string() + ".debug";
  objcopy({"--decompress-debug-sections"}, debug_file, plain, workspace);
  Strings dumping;
  Strings adding{"--remove-section=.gnu_debuglink"};
  for (const auto& section : require_elf(plain).sections) {
    if (!section.starts_with(".debug_")) continue;
    const std::string named_file = fmt::format("{0}={1}{0}", section, output.string());
    append(dumping, {"--dump-section", named_file});
    append(adding, {"--add-section", named_file});
  }
  objcopy(dumping, plain, plain, workspace);
  objcopy(adding, binary, output, workspace);
}

// BOLT drops debug information unless it is told otherwise. It loops for ever on compressed sections, and knows nothing
// of a separate debug file.
DebugInput prepare_debug_info(const Tree& tree, const Binary& binary, const Workspace& workspace) {
  const ElfFacts facts = require_elf(binary.file);
  fs::path debug_file;
  if (!facts.has_debug_info() && !facts.build_id.empty())
    workspace.runner.progress().unwatched([&] { debug_file = find_debug_file(tree, binary, facts); });
  DebugInput input{binary.file};
  if (!facts.has_debug_info() && debug_file.empty()) return input;

  input.compression = (debug_file.empty() ? facts : require_elf(debug_file)).debug_compression;
  const fs::path dwo_directory = workspace.directory / "dwo" / binary.target;
  const fs::path copy = copies_directory(workspace) / binary.target / binary.file.filename();
  fs::create_directories(dwo_directory);
  workspace.runner.journal(shell_join({"mkdir", "-p", dwo_directory, copy.parent_path()}));
  if (!debug_file.empty())
    join_debug_file(binary.file, debug_file, input.file = copy, workspace);
  else if (!input.compression.empty())
    objcopy({"--decompress-debug-sections"}, binary.file, input.file = copy, workspace);

  // Without a place of their own, the rewritten .dwo files would go beside the originals.
  input.flags = {"-update-debug-sections", "-dwarf-output-path=" + dwo_directory.string()};
  if (tree.origin.splits_dwarf) input.flags.push_back("-comp-dir-override=" + tree.origin.build_directory.string());
  return input;
}

// Also removes the copy, if there was one.
void finish_debug_info(const DebugInput& input, const fs::path& output, const Workspace& workspace) {
  if (!input.compression.empty())
    objcopy({"--compress-debug-sections=" + input.compression}, output, output, workspace);
  if (is_within(input.file, copies_directory(workspace))) remove_tree(input.file.parent_path());
}

// A warning about the names that mean no function of the tree.
Findings check_excluded(const Strings& excluded, const Tree& tree) {
  if (excluded.empty()) return {};
  Strings functions;
  for (const auto& binary : tree.optimized())
    std::ranges::copy(function_names(binary.file), std::back_inserter(functions));
  std::erase(functions, "");
  const Strings unknown = FunctionNames(excluded).unknown_among(functions);
  if (unknown.empty()) return {};
  return {warning(codes::unknown_function, fmt::format("exclude.bolt: the binaries have no {}", join_some(unknown)),
                  "Correct the name. If the compiler has inlined the function, name its callers.")};
}

}  // namespace

Outputs rewrite(const Tree& tree, const std::string& tree_stage, const Profile& profile,
                const std::string& profile_stage, const Strings& flags, const Strings& excluded,
                const Workspace& workspace) {
  Staleness staleness;
  const bool excludes_all = has(excluded, every_function);
  const auto matches = excludes_all ? std::vector<Match>{} : match_binaries(tree, profile, staleness);
  Tree mirror = make_mirror(tree, workspace.directory / "tree", workspace.runner);
  std::vector<bolt::Rewrite> files;
  std::vector<DebugInput> inputs;
  for (const auto& match : matches) {
    const DebugInput& input = inputs.emplace_back(prepare_debug_info(tree, match.binary, workspace));
    const Strings all_flags = concatenated({{"-data=" + match.profile.string()}, input.flags, flags});
    files.push_back({input.file, mirror.select(match.binary.target).file, all_flags, workspace.directory, excluded});
  }
  const auto outcomes = bolt::rewrite(*workspace.toolchain, workspace.runner, bolt::Task::optimize, files);

  Outputs outputs{.findings = excludes_all ? Findings{} : check_excluded(excluded, tree)};
  const fs::path& compiled_with = tree.origin.profile;
  const ProfileCounts compiler_counts = compiled_with.empty() ? ProfileCounts{} : counts_of(compiled_with);
  uint64_t functions = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    const auto& [binary, profile_file, count] = matches[i];
    finish_debug_info(inputs[i], files[i].output, workspace);
    check_edited_binary(binary.file, files[i].output);
    append(outputs.findings, outcomes[i].findings);
    append(outputs.findings, judge_opaque_functions(outcomes[i].opaque_functions, binary.target,
                                                    {counts_of(profile_file), compiler_counts}));
    staleness.add_misfit(count * outcomes[i].stale_share);
    functions += outcomes[i].profiled_functions;
    mirror.origin.optimization.rewrites[binary.target] = {profile_file,
                                                          concatenated({flags, outcomes[i].selection_flags})};
    std::ranges::copy(outcomes[i].opaque_functions, std::back_inserter(mirror.origin.opaque_functions));
    mirror.digest = hash_text(mirror.digest + workspace.hashes.of(files[i].output));
  }
  if (functions == 0 && !excludes_all && (excluded.empty() || matches.empty())) {
    fail(codes::stale_profile,
         fmt::format("the profile from \"{}\" fits no function of \"{}\"", profile_stage, tree_stage),
         "It is of another program. Train this one, or import its own profile.");
  }
  if (mirror.origin.trained_functions.empty()) {
    // BOLT cannot count the opaque functions, so nothing says that the training missed them.
    ProfileCounts trained = profile.counts();
    for (const auto& outcome : outcomes) {
      for (const auto& name : outcome.opaque_functions) trained.push_back({name, 0, 1});
    }
    save_counts(mirror.origin.trained_functions = workspace.directory / "trained.counts", trained);
  }
  outputs.statistics.set("optimized_functions", functions);
  outputs.fit.emplace(staleness.fit()).profile_from = profile_stage;
  outputs.other_files = own_files_of(mirror);
  append(outputs.other_files, files_below(workspace.directory / "dwo"));
  outputs.tree = std::move(mirror);
  return outputs;
}

}  // namespace pgo
