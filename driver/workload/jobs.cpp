#include "driver/workload/jobs.hpp"

#include <algorithm>
#include <cctype>

#include "driver/workload/replay.hpp"

namespace pgo {
namespace {

std::string variable_for(const Binary& binary) {
  std::string name = "PGO_BINARY_";
  for (const char c : binary.target) name += std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
  return name;
}

Environment case_environment(const Case& each, const BoundWorkload& bound, const Tree* build, const fs::path& scratch) {
  const Resolver resolver = bound.resolver(build, scratch);
  Environment env;
  for (const auto& [name, param] : bound.params) env["PGO_PARAM_" + name] = param.value;
  env["PGO_SOURCE"] = resolver({Placeholder::Kind::source});
  env["PGO_RECIPE_DIR"] = each.where.directory();
  env["PGO_SCRATCH"] = scratch;
  env["PGO_BINARY"] = env["PGO_BUILD"] = std::nullopt;
  if (build != nullptr) {
    env["PGO_BUILD"] = build->site();
    if (const Binary* only = build->find("")) env["PGO_BINARY"] = only->file;
    for (const auto& binary : build->binaries) env[variable_for(binary)] = binary.file;
    if (!build->emulator.empty()) env["PGO_EMULATOR"] = join(build->emulator, " ");
  }
  overlay(env, expand_environment(each.env, resolver));
  // Only training collects counts. Elsewhere an instrumented program must leave none behind.
  env["LLVM_PROFILE_FILE"] = "/dev/null";
  // Otherwise clang's runtime calls setenv before main, which moves `environ` under the program.
  env["__LLVM_PROFILE_RT_INIT_ONCE"] = "__LLVM_PROFILE_RT_INIT_ONCE";
  return env;
}

Strings filter_arguments(const Ctest& filter) {
  Strings words;
  if (!filter.match.empty()) append(words, {"-R", filter.match});
  if (!filter.exclude.empty()) append(words, {"-E", filter.exclude});
  if (!filter.label.empty()) append(words, {"-L", filter.label});
  return words;
}

void use_test_command(const Case& each, const Tree& tree, int jobs, Command& command) {
  const TestSuite& tests = tree.origin.tests;
  const Strings filters = filter_arguments(*each.ctest);
  if (tests.command.empty())
    throw Failure(each.where.complaint("the project has no tests: it knows neither `make check` nor `make test`",
                                       R"(Give the case a command to "run".)"));
  if (!filters.empty() && !tests.takes_filters)
    throw Failure(each.where.complaint("only ctest can choose among tests",
                                       R"(Write "tests": true, or "run" the command yourself.)"));
  command.argv = tests.command;
  if (tests.takes_filters)
    append(command.argv, concatenated({filters, {"-j", std::to_string(each.parallel ? jobs : 1)}}));
  command.cwd = tree.site();
  command.env.insert(tree.origin.environment.begin(), tree.origin.environment.end());

  if (tree.directory == tree.origin.build_directory || tests.takes_filters) return;
  if (!tests.follows_mirror)
    throw Failure(
        each.where.complaint(fmt::format("`{}` runs only the files that were linked, not those of BOLT or of tuning",
                                         join({tests.command.at(0), tests.command.at(1)}, " ")),
                             R"(Give the case a command to "run", or extend "pgo".)"));
  // Make must find everything up to date, or it would link over the rewritten files.
  for (const auto& binary : tree.binaries)
    fs::last_write_time(
        binary.file, fs::last_write_time(tree.origin.build_directory / binary.file.lexically_relative(tree.directory)));
}

// A test suite is among the project's own scripts.
void confine_tests(Job& job, const Tree& subject, const Workspace& workspace) {
  Paths writable{workspace.directory, workspace.shared, subject.directory,
                 subject.origin.build_directory.parent_path()};
  for (const auto& [name, file] : job.outputs) writable.push_back(file.parent_path());
  job.command.confinement = job.confined_to(writable);
  job.command.confinement->watched = {subject.source};
}

void add_emulator(Command& command, const Tree* build) {
  if (build == nullptr || build->emulator.empty()) return;
  const fs::path program = command.program().value_or("").lexically_normal();
  const bool is_own = is_within(program, build->directory) ||
                      std::ranges::find(build->binaries, program, &Binary::file) != build->binaries.end();
  if (is_own) command.argv.insert(command.argv.begin(), build->emulator.begin(), build->emulator.end());
}

Job make_job(const Case& each, const BoundWorkload& bound, const Tree* subject, const fs::path& scratch) {
  const Resolver resolver = bound.resolver(subject, scratch);
  Job job;
  job.scratch = scratch;
  job.command = {expand_all(each.run, resolver), case_environment(each, bound, subject, scratch),
                 each.cwd.path(resolver)};
  if (each.server) {
    job.client = job.command;
    job.client->argv = expand_all(each.server->client, resolver);
    add_emulator(*job.client, subject);
  }
  if (each.input) (job.client ? *job.client : job.command).input = each.input->path(resolver);
  for (const auto& output : each.outputs)
    job.outputs[output.expand()] = resolve(job.command.cwd, output.expand(resolver));
  return job;
}

}  // namespace

Confinement Job::confined_to(Paths writable) const {
  writable.push_back(scratch);
  return {scratch / ".outside", std::move(writable), {command.cwd}};
}

Resolver BoundWorkload::resolver(const Tree* subject, const fs::path& scratch) const {
  return [this, subject, scratch](const Placeholder& placeholder) -> std::string {
    using Kind = Placeholder::Kind;
    if (placeholder.kind == Kind::scratch) return scratch;
    if (subject == nullptr || !placeholder.stage.empty()) return outer(placeholder);
    if (placeholder.kind == Kind::binary) return subject->select(placeholder.target).file;
    if (placeholder.kind == Kind::build) return subject->site();
    if (placeholder.kind == Kind::source) return subject->source;
    return outer(placeholder);
  };
}

std::vector<Job> make_jobs(const BoundWorkload& bound, const Tree* subject, const Workspace& workspace) {
  const Workload& workload = bound.workload;
  std::vector<Job> jobs;
  for (size_t index = 0; index < workload.cases.size(); ++index) {
    const Case& each = workload.cases[index];
    const auto steps = each.replay ? prepare_replay(*each.replay, bound.resolver(subject, {}), *subject, workspace)
                                   : std::vector<ReplayStep>(1);
    for (uint64_t repetition = 0; repetition < each.repeat; ++repetition) {
      for (const auto& step : steps) {
        Job job = make_job(each, bound, subject, workspace.directory / "scratch" / std::to_string(jobs.size()));
        job.case_index = index;
        job.repetition = repetition;
        if (each.ctest) use_test_command(each, *subject, workspace.runner.jobs(), job.command);
        if (each.ctest) confine_tests(job, *subject, workspace);
        if (each.replay) step.apply_to(job);
        add_emulator(job.command, subject);
        jobs.push_back(std::move(job));
      }
    }
  }
  return jobs;
}

}  // namespace pgo
