#include "driver/workload/replay.hpp"

#include <algorithm>

#include "driver/project/compiler_call.hpp"
#include "driver/project/project_model.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/tools/ninja.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/compile_database.hpp"

namespace pgo {
namespace {

cmake::Configuration configuration_of(const Replay& replay, const Resolver& resolver, const Workspace& workspace) {
  cmake::Configuration configuration{replay.source.path(resolver), {}};
  configuration.env = clean_environment();
  configuration.env["CCACHE_DISABLE"] = "1";
  configuration.defines = {{"CMAKE_BUILD_TYPE", "Release"}};
  for (const auto& [name, value] : expand_environment(replay.defines, resolver)) {
    if (value) configuration.defines[name] = *value;
  }
  // Each of these would tie a command to files that only Ninja's own run makes.
  configuration.defines["CMAKE_DISABLE_PRECOMPILE_HEADERS"] = "ON";
  configuration.defines["CMAKE_CXX_SCAN_FOR_MODULES"] = "OFF";
  configuration.defines["CMAKE_LINK_DEPENDS_USE_LINKER"] = "OFF";
  if (workspace.toolchain->find(parts::linker) == workspace.toolchain->tool("ld.lld"))
    configuration.env["LDFLAGS"] = "-fuse-ld=lld";
  for (const auto& cache : replay.caches) configuration.caches.push_back(cache.path(resolver));
  configuration.use_toolchain(*workspace.toolchain);

  std::string identity = shell_join(configuration.command().argv) + workspace.toolchain->version();
  for (const auto& cache : configuration.caches) identity += hash_file(cache);
  configuration.build = workspace.shared / ("replay-" + hash_text(identity).substr(0, 12));
  return configuration;
}

void swap_in_tool(ReplayStep& step, const Replay& replay, const Strings& command, const Tree& subject) {
  if (!command.empty()) {
    step.arguments = concatenated({command, {step.arguments.begin() + 1, step.arguments.end()}});
    return;
  }
  const fs::path tool = subject.select(replay.tool).file;
  if (replay.links) {
    // lld chooses its mode by the name that it is called under.
    const fs::path named = tool.parent_path() / "ld.lld";
    step.arguments.push_back("--ld-path=" + (is_file(named) && fs::equivalent(named, tool) ? named : tool).string());
    return;
  }
  if (contains(fs::path(step.arguments[0]).filename().string(), "++"))
    step.arguments.insert(step.arguments.begin() + 1, "--driver-mode=g++");
  step.arguments[0] = tool;
  // Each copy of the compiler has its own headers, whose paths must not make objects differ.
  step.arguments.push_back(fmt::format("-ffile-prefix-map={}=/compiler", subject.directory.string()));
}

std::vector<ReplayStep> select_steps(const std::vector<ReplayStep>& all, const Replay& replay) {
  std::vector<ReplayStep> steps;
  for (const size_t index : spread_selection(all.size(), replay.files, replay.limit)) steps.push_back(all[index]);
  if (!steps.empty()) return steps;
  throw Failure(replay.source.where.complaint(
      fmt::format("the project has no {} command to replay", replay.links ? "link" : "C or C++ compile"),
      "Name other targets, or take all files."));
}

std::vector<ReplayStep> prepare_project(const Replay& replay, const cmake::Configuration& configuration, Runner& runner,
                                        const Toolchain& toolchain) {
  const fs::path& tree = configuration.build;
  if (const fs::path stamp = tree / ".pgo-driver-configured"; !is_file(stamp)) {
    fresh_directory(tree);
    cmake::configure(runner, configuration);
    write_file(stamp, "");
  }
  runner.progress().activity("preparing the commands to replay");
  runner.journal(configuration.command().to_shell());
  ninja::regenerate(runner, tree, configuration.env);

  std::vector<ReplayStep> all;
  for (const auto& line : ninja::commands(runner, tree, replay.targets)) {
    if (auto step = parse_replay_line(line, {toolchain.cc(), toolchain.cxx()}, replay.links))
      all.push_back(std::move(*step));
  }
  // A file that several targets compile counts once, or it could be in the training and in the benchmark.
  const auto subject = [&](const ReplayStep& step) { return replay.links ? step.output : step.arguments.back(); };
  std::ranges::sort(all, {}, [&](const ReplayStep& step) { return std::pair(subject(step), step.output); });
  all.erase(std::ranges::unique(all, {}, subject).begin(), all.end());
  std::vector<ReplayStep> steps = select_steps(all, replay);
  Strings outputs;
  for (auto& step : steps) {
    step.directory = tree;
    outputs.push_back(step.output);
  }
  ninja::build(runner, tree, ninja::direct_inputs(runner, tree, outputs), configuration.env);
  return steps;
}

}  // namespace

void ReplayStep::apply_to(Job& job) const {
  const fs::path file = job.scratch / fs::path(output).filename();
  job.command.argv = arguments;
  append(job.command.argv, {"-o", file});
  job.command.cwd = directory;
  job.outputs[output] = file;
  job.command.confinement = confinement;
  if (confinement) job.command.confinement->writable.push_back(job.scratch.parent_path().parent_path().parent_path());
}

std::optional<ReplayStep> parse_replay_line(std::string_view line, const Paths& compilers, bool links) {
  const Strings words = shell_split(line);
  // Whatever stands before the compiler is a launcher such as ccache, or the ": &&" of a link line.
  const auto compiler =
      std::ranges::find_if(words, [&](const fs::path& each) { return std::ranges::count(compilers, each) > 0; });
  const Strings command(compiler, std::find(compiler, words.end(), "&"));
  // Ninja deletes response files.
  if (command.empty() || words[0] == "cd" || !values_of(command, "@").empty()) return std::nullopt;
  ReplayStep step{
      without_arguments(command, is_about_outputs), has(command, "-o") ? CompilerCall(command).output : "", {}};
  if (step.output.empty() || has(step.arguments, "-c") == links) return std::nullopt;
  if (!links && !is_c_family_source(step.arguments.back())) return std::nullopt;
  return step;
}

std::vector<size_t> spread_selection(size_t count, std::string_view files, size_t limit) {
  std::vector<size_t> eligible;
  for (size_t i = files == "odd" ? 1 : 0; i < count; i += files == "all" ? 1 : 2) eligible.push_back(i);
  if (limit == 0 || eligible.size() <= limit) return eligible;
  std::vector<size_t> chosen(limit);
  for (size_t i = 0; i < limit; ++i) chosen[i] = eligible[((2 * i) + 1) * eligible.size() / (2 * limit)];
  return chosen;
}

std::vector<ReplayStep> prepare_replay(const Replay& replay, const Resolver& resolver, const Tree& tool_tree,
                                       const Workspace& workspace) {
  Runner& runner = workspace.runner;
  const Strings command = expand_all(replay.command, resolver);
  if (const fs::path database = replay.database(resolver); !database.empty()) {
    std::vector<ReplayStep> steps =
        select_steps(replay.links ? std::vector<ReplayStep>{} : read_compile_database(database), replay);
    for (const auto& step : steps) {
      const fs::path source = resolve(step.directory, step.arguments.back());
      if (is_file(source) && is_folder(step.directory)) continue;
      fail(codes::missing_input,
           fmt::format("the compile database {} names {}, which does not exist", database.string(),
                       (is_folder(step.directory) ? source : step.directory).string()),
           "It was written in another place, or before a file was removed. Build that project again here, to get a new "
           "one.");
    }
    fit_to_compiler(steps, command.empty() ? Strings{workspace.toolchain->cc()} : command, runner);
    for (auto& step : steps) swap_in_tool(step, replay, command, tool_tree);
    return steps;
  }
  const cmake::Configuration configuration = configuration_of(replay, resolver, workspace);
  const fs::path& tree = configuration.build;
  // On a cluster, two stages may want the same tree at once.
  const Descriptor lock = lock_file(tree.string() + ".lock");
  const Confinement confinement{tree.string() + ".outside", {tree}};
  std::vector<ReplayStep> steps;
  runner.confined(confinement, [&] { steps = prepare_project(replay, configuration, runner, *workspace.toolchain); });
  if (!command.empty()) fit_to_compiler(steps, command, runner);
  // The commands must see what the project has generated in its source.
  const bool has_written = !confinement.diverted_below(configuration.source).empty();
  for (auto& step : steps) {
    swap_in_tool(step, replay, command, tool_tree);
    if (has_written) step.confinement = confinement;
  }
  return steps;
}

}  // namespace pgo
