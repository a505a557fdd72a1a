#include "stages/build/optimization.hpp"

#include "stages/build/exclusions.hpp"

namespace pgo {
namespace {

Strings portable_flags(const CodeOptions& code, InjectedFlag::Step step) {
  InjectedFlags flags = derive_flags(code);
  std::erase_if(flags, [](const InjectedFlag& flag) {
    const std::string& last = flag.arguments.back();
    return last == "-pgo-trace-func-hash=" || last == unique_names_flag || last == "-Wl,-q" ||
           last == "-ftest-coverage" || last.starts_with("--thinlto-cache-dir=") ||
           (last.starts_with("-fmacro-prefix-map=") && last.ends_with("/=/"));
  });
  return arguments_for(flags, step);
}

std::vector<Optimization::Exception> exceptions_of(const BuildSpec& spec,
                                                   const std::vector<cmake::CompileCommand>& commands) {
  const FileExclusions exclusions = file_exclusions_of(spec);
  std::map<std::pair<std::string, Strings>, Paths> groups;
  for (const auto& command : commands) {
    const Treatment treatment = exclusions.treatment_of(command.source);
    if (treatment.is_build_tool) continue;
    Strings flags;
    if (treatment.without_lto) flags.emplace_back("-fno-lto");
    if (treatment.without_profile) append(flags, spec.code.compiler().flags_against_the_profile());
    Strings more;
    if (!spec.code.is_gcc) treatment.apply_to(more);
    append(flags, more);
    if (!flags.empty()) groups[{command.target(), flags}].push_back(command.source);
  }
  std::vector<Optimization::Exception> exceptions;
  exceptions.reserve(groups.size());
  for (const auto& [key, files] : groups) exceptions.push_back({key.first, key.second, files});
  return exceptions;
}

}  // namespace

Optimization optimization_of(const BuildRequest& request, const std::vector<cmake::CompileCommand>& commands,
                             const Toolchain& toolchain) {
  const CodeOptions& code = request.spec.code;
  if (code.instrument) return {};
  return {.build_stage = request.stage,
          .llvm = toolchain.major(),
          .profile = code.profile ? code.profile->file : "",
          .compile_flags = portable_flags(code, InjectedFlag::Step::compile),
          .link_flags = portable_flags(code, InjectedFlag::Step::link),
          .untrained_targets = code.profile ? code.profile->untrained_targets : Strings{},
          .untrained_flags = portable_flags(code.without_profile(), InjectedFlag::Step::compile),
          .programs = code.programs,
          .program_flags = code.program_flags,
          .program_link_flags = code.program_link_flags,
          .exceptions = exceptions_of(request.spec, commands),
          .is_gcc = code.is_gcc};
}

}  // namespace pgo
