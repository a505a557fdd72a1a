#include "stages/build/optimization.hpp"

#include "driver/build_system/build_system.hpp"
#include "driver/util/shell.hpp"
#include "stages/build/exclusions.hpp"

namespace pgo {
namespace {

std::vector<Optimization::Exception> exceptions_of(const BuildSpec& spec, const CompileCommands& commands) {
  const FileExclusions exclusions = file_exclusions_of(spec);
  std::map<std::pair<std::string, Strings>, Paths> groups;
  for (const auto& command : commands) {
    const Treatment treatment = exclusions.treatment_of(command.source);
    if (treatment.is_build_tool) continue;
    Strings flags;
    if (treatment.without_lto) flags.emplace_back("-fno-lto");
    if (treatment.without_profile) append(flags, spec.code.compiler().traits().flags_against_the_profile);
    Strings more;
    if (spec.code.compiler().traits().has_llvm_back_end) treatment.apply_to(more);
    append(flags, more);
    if (!flags.empty()) groups[{command.target, flags}].push_back(spec.original_of(command.source));
  }
  std::vector<Optimization::Exception> exceptions;
  exceptions.reserve(groups.size());
  for (const auto& [key, files] : groups) exceptions.push_back({key.first, key.second, files});
  return exceptions;
}

std::string command_by_hand(BuildSpec spec, bool with_options) {
  // An install's prefix is no reason to train or to measure again.
  spec.install_prefix.clear();
  if (!with_options)
    spec = {.source = spec.source, .system = spec.system, .goals = spec.goals, .commands = spec.commands};
  std::string variables;
  for (const auto& [name, value] : spec.env) {
    if (value) variables += shell_quote(name + "=" + *value) + " ";
  }
  return (variables.empty() ? "" : "export " + variables + "; ") + build_system(spec.system).command_by_hand(spec);
}

}  // namespace

Optimization optimization_of(const BuildRequest& request, const CompileCommands& commands, const Toolchain& toolchain,
                             const Strings& llvm_options) {
  const CodeOptions& code = request.spec.code;
  if (code.instrument) return {};
  using enum InjectedFlag::Step;
  using enum InjectedFlag::Reach;
  FlagPlan plan = plan_flags(code).portable();
  for (const auto& option : llvm_options) {
    if (code.sets_option(option)) continue;
    plan.flags.push_back({.arguments = {"-mllvm", option}, .step = compile, .reason = "", .reach = trained});
    if (code.has_lto())
      plan.flags.push_back({.arguments = {"-Wl,-plugin-opt=" + option}, .step = link, .reason = "", .reach = trained});
  }
  return {.build_stage = request.stage,
          .release = toolchain.major(),
          .profile = code.profile ? code.profile->file : "",
          .compile_flags = plan.compile_arguments(),
          .link_flags = plan.arguments(link, {all, trained}),
          .untrained_targets = plan.untrained_targets,
          .untrained_flags = plan.compile_arguments(false),
          .programs = plan.programs,
          .program_flags = plan.arguments(compile, {executables}),
          .program_link_flags = plan.arguments(link, {programs}),
          .exceptions = exceptions_of(request.spec, commands),
          .compiler = code.compiler_kind,
          .command = command_by_hand(request.spec, false),
          .command_with_options = command_by_hand(request.spec, true)};
}

}  // namespace pgo
