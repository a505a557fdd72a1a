#include "driver/compiler/proof.hpp"

#include <algorithm>

#include "driver/compiler/link_flags.hpp"
#include "driver/formats/elf.hpp"
#include "driver/project/compiler_call.hpp"
#include "driver/tools/ninja.hpp"

namespace pgo {
namespace {

constexpr const char* not_injected_fix =
    "The project probably sets CMAKE_PROJECT_INCLUDE itself, or replaces CMake's compile or link rule. Pass its "
    "include through project.defines, where the driver keeps it.";

// Later flags, from a source file's or a dependency's options, that would switch an injected one off.
Strings cancelling_flags(const CodeOptions& code) {
  Strings flags;
  if (code.instrument) append(flags, {"-fno-profile-generate", "-fno-profile-instr-generate"});
  if (code.profile) append(flags, {"-fno-profile-use", "-fno-profile-instr-use", "-fno-profile-sample-use"});
  if (code.required.has(Need::line_tables)) flags.emplace_back("-g0");
  return flags;
}

bool is_compiler_of(const Toolchain& toolchain, const fs::path& program) {
  std::error_code missing;
  return program == toolchain.cxx() || fs::equivalent(program, toolchain.cc(), missing);
}

// The step of the target's link rule that edits the binary, if there is one.
std::string stripping_step(const Tree& build, const Binary& binary, Runner& runner) {
  if (!is_file(build.directory / "build.ninja")) return "";
  const Strings lines = ninja::commands(runner, build.directory, {binary.file.lexically_relative(build.directory)});
  const std::string steps = replace_all(lines.empty() ? "" : lines.back(), " && ", "\n");
  for (const auto step : split_lines(steps)) {
    const std::string program = fs::path(step.substr(0, step.find(' '))).filename();
    if (contains(program, "strip") || contains(program, "objcopy") || contains(program, "upx"))
      return std::string(step);
  }
  return "";
}

std::optional<Finding> instrumentation_fault(const Binary& binary, const ElfFacts& facts, const CodeOptions& code) {
  const auto not_applied = [&](std::string_view problem) {
    return error(codes::flags_not_applied, fmt::format("{} {}", binary.target, problem),
                 "Look in its compile and link commands (ninja -t commands) for a flag that undoes the driver's. If it "
                 "has no C or C++ code of its own, leave it out of project.optimize.");
  };
  if (!code.compiler().is_instrumented(binary.file) && code.exclusions.profile.empty())
    return not_applied("has no profile counters");
  bool has_runtime = false;
  bool has_local_symbols = false;
  for_each_symbol(binary.file, [&](const ElfSymbol& symbol) {
    has_local_symbols = has_local_symbols || (symbol.is_function && symbol.is_local);
    has_runtime = has_runtime || symbol.name == "__llvm_profile_write_file";
  });
  // The runtime's symbols are local, so stripping hides them. An empty profile will tell then.
  if (facts.has_counters() && has_local_symbols && !has_runtime) {
    return not_applied("has counters, but not the runtime that writes them");
  }
  return std::nullopt;
}

std::optional<Finding> first_fault(const Tree& build, const Binary& binary, const CodeOptions& code, Runner& runner) {
  using enum Need;
  const ElfFacts facts = require_elf(binary.file);
  const auto needs = [&](Need need) { return code.required.has(need) && !code.wishes.contains(need); };
  const auto lacks = [&](const Code& fault, std::string_view what, Need need) {
    const std::string step = stripping_step(build, binary, runner);
    const std::string message =
        fmt::format("{} has no {}, which {} needs", binary.target, what, code.required.needs.at(need));
    if (step.empty())
      return error(fault, message, "Look for a linker script, a response file or a build step that discards them.");
    return error(fault, fmt::format("{}: a step after the link removes them: {}", message, step),
                 "Turn that step off through project.defines. To deliver a stripped file, set \"strip\": true on the "
                 "install stage.");
  };
  if (needs(relocations) && facts.was_bolted()) {
    return error(codes::unsuitable_binary, fmt::format("{} has been through BOLT already", binary.target),
                 "Turn off the project's own BOLT step.");
  }
  if (needs(relocations) && !facts.has_relocations()) return lacks(codes::no_relocations, "relocations", relocations);
  if (needs(line_tables) && !facts.has_line_tables()) return lacks(codes::no_line_tables, "line tables", line_tables);
  if (needs(relocations) && !facts.has_symbols()) return lacks(codes::no_symbols, "symbols", relocations);
  if (needs(line_tables) && !facts.has_symbols()) return lacks(codes::no_symbols, "symbols", line_tables);
  if (needs(build_id) && facts.build_id.empty()) return lacks(codes::no_build_id, "build id", build_id);
  if (needs(bolt_runtime) && binary.executable && !facts.has_interpreter) {
    return error(codes::unsuitable_binary,
                 binary.target + " is linked statically, and BOLT's instrumentation would write no profile",
                 "Remove -static or -static-pie. -static-libstdc++ and -static-libgcc are fine.");
  }
  return code.instrument ? instrumentation_fault(binary, facts, code) : std::nullopt;
}

}  // namespace

void refuse_build_without_compiles() {
  fail(codes::flags_not_applied, "the build has no C or C++ compile command that the driver's flags reached",
       fmt::format("With CMake, an ExternalProject is reached only if it uses CMake, with no compiler or toolchain "
                   "file of its own. {} "
                   "Any other build must call its compiler as $(CC), or by a plain name such as gcc. If it builds "
                   "nothing by default, name project.goals.",
                   not_injected_fix));
}

Findings prove_compile_commands(const CompileCommands& commands, const CodeOptions& code, const Toolchain& toolchain) {
  const FlagPlan plan = plan_flags(code);
  const Strings usual = plan.compile_arguments();
  const Strings plain = plan.compile_arguments(false);
  const Strings cancelling = cancelling_flags(code);
  Strings opted_out;
  std::string opt_out_flag;
  for (const auto& command : commands) {
    const fs::path& source = command.source;
    const Strings& arguments = command.arguments;
    const Strings& wanted = has(plan.untrained_targets, command.target) ? plain : usual;
    if (!is_compiler_of(toolchain, arguments[0])) {
      return {error(codes::flags_not_applied,
                    fmt::format("the project compiles {} with {}, not with {}", source.string(), arguments[0],
                                toolchain.cc().string()),
                    "It sets CMAKE_C_COMPILER or CMAKE_CXX_COMPILER itself. Turn that off through project.defines.")};
    }
    const auto place = std::search(arguments.begin(), arguments.end(), wanted.begin(), wanted.end());
    if (place == arguments.end()) {
      return {error(codes::flags_not_applied,
                    fmt::format("the command for {} lacks the flags: {}", source.string(), join(wanted, " ")),
                    not_injected_fix)};
    }
    if (const auto flag = std::find_first_of(place, arguments.end(), cancelling.begin(), cancelling.end());
        flag != arguments.end()) {
      opt_out_flag = *flag;
      opted_out.push_back(source.filename());
    }
  }
  if (opted_out.empty()) return {};
  return {
      make_finding(opted_out.size() == commands.size() ? Severity::error : Severity::warning, codes::flags_not_applied,
                   fmt::format("the project's {} undoes the driver's flags for {}", opt_out_flag, join_some(opted_out)),
                   "If those files are hot, turn the flag off through project.defines.")};
}

Findings check_optimization_level(const CompileCommands& commands) {
  const auto is_unoptimized = [](const CompileCommand& command) {
    return optimization_goal(command.arguments) == "none";
  };
  const auto count = static_cast<size_t>(std::ranges::count_if(commands, is_unoptimized));
  if (2 * count <= commands.size()) return {};
  return {warning(
      codes::unoptimized_build,
      fmt::format("{} of {} are compiled without optimization (no -O, or -O0), and no profile can make up for that",
                  count, counted(commands.size(), "file")),
      R"(Choose the project's release build in project.defines, or add "flags": ["-O2"] to project.)")};
}

Findings prove_link_commands(const ProjectModel& project, const Tree& build, const CodeOptions& code) {
  Findings findings;
  Strings dropped;
  for (const auto& [name, target] : project.targets) {
    if (target.file.empty() || is_within(target.file, build.directory)) continue;
    findings.push_back(error(
        codes::unsuitable_binary,
        fmt::format("the project writes {} outside its build directory, where each stage would overwrite the last",
                    target.file.string()),
        "Set the project's output directory through project.defines."));
  }
  if (code.as_is) return findings;
  for (const auto& binary : build.binaries) {
    if (!project.targets.contains(binary.target)) continue;
    Strings flags = project.targets.at(binary.target).link_flags;
    for (const auto& flag : drop_harmful_link_flags(flags, {code.needs_symbols(), code.required.has(Need::build_id)})) {
      add_once(dropped, flag);
    }
  }
  if (!dropped.empty()) {
    findings.push_back(note(codes::flags_overridden,
                            fmt::format("the project's {} is left out of the link: a later stage needs what it removes",
                                        join(dropped, " ")),
                            "To deliver a stripped file, set \"strip\": true on the install stage."));
  }
  return findings;
}

Findings prove_foreign_binaries(const Tree& tree, const Requirements& required) {
  Findings findings;
  for (const auto& binary : tree.optimized()) {
    const auto demand = [&](Need need, const Code& code, std::string_view problem, const char* fix, auto is_met) {
      if (!required.has(need) || !findings.empty() || is_met(require_elf(binary.file))) return;
      findings.push_back(
          error(code, fmt::format("{} {}, so {} cannot use it", binary.target, problem, required.needs.at(need)), fix));
    };
    demand(Need::relocations, codes::unsuitable_binary, "has been through BOLT already",
           "Take the file as it came from the linker.", [](const ElfFacts& facts) { return !facts.was_bolted(); });
    demand(Need::relocations, codes::no_symbols, "is stripped", "Link it with -Wl,--emit-relocs, and do not strip it.",
           std::mem_fn(&ElfFacts::has_symbols));
    demand(Need::relocations, codes::no_relocations, "has no relocations",
           "Link it with -Wl,--emit-relocs. With GCC, also compile it with -fno-reorder-blocks-and-partition.",
           std::mem_fn(&ElfFacts::has_relocations));
    demand(Need::line_tables, codes::no_line_tables, "has no line tables", "Compile it with -g, and do not strip it.",
           std::mem_fn(&ElfFacts::has_line_tables));
  }
  return findings;
}

Findings prove_no_other_compiler(const Tree& build, const CompileCommands& commands, const Paths& sources_read,
                                 const FileExclusions& exclusions, const fs::path& source) {
  std::map<std::string, fs::path, std::less<>> uncompiled;
  for (const auto& file : sources_read) {
    if (!exclusions.treatment_of(file).without_profile) uncompiled[file.filename()] = file;
  }
  for (const auto& command : commands) uncompiled.erase(command.source.filename().string());
  // Every link takes these from the system. A project that is a toolchain has sources of the same names.
  for (const char* name : {"crtstuff.c", "libgcc2.c", "crtbegin.c", "crtend.c", "abi-note.c", "static-reloc.c"})
    uncompiled.erase(name);
  if (uncompiled.empty()) return {};
  for (const auto& binary : build.optimized()) {
    // Each object brings along a symbol with the name of its source.
    Strings foreign;
    for_each_symbol(binary.file, [&](const ElfSymbol& symbol) {
      if (const auto file = uncompiled.find(symbol.name); file != uncompiled.end())
        add_once(foreign, file->second.lexically_relative(source));
    });
    if (foreign.empty()) continue;
    return {error(codes::flags_not_applied,
                  fmt::format("{} holds code that another compiler made without the driver's flags: {}", binary.target,
                              join_some(foreign)),
                  "Have the project call its compiler as $(CC) or ${CMAKE_C_COMPILER} would, or by a plain name. If "
                  "that code is not hot, list its files in project.exclude.profile.")};
  }
  return {};
}

Findings prove_binaries(const Tree& build, const CodeOptions& code, Runner& runner) {
  if (code.as_is) return prove_foreign_binaries(build, code.required);
  Findings findings;
  for (const auto& binary : build.optimized()) {
    if (const auto fault = first_fault(build, binary, code, runner)) findings.push_back(*fault);
  }
  return findings;
}

}  // namespace pgo
