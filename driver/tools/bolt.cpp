#include "driver/tools/bolt.hpp"

#include <algorithm>
#include <deque>

#include "driver/formats/profile_counts.hpp"
#include "driver/formats/spare_header.hpp"
#include "driver/tools/log_excerpt.hpp"
#include "driver/tools/notrack.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/pattern.hpp"
#include "driver/util/shell.hpp"

namespace pgo::bolt {
namespace {

// BOLT matches each name to skip against every function as a regex. Beyond this many, a list to keep is faster.
constexpr size_t most_names_to_skip = 64;

// The groups of the first line that holds `mark` and matches.
Strings find_in_log(const fs::path& log, const std::string& mark, const char* pattern) {
  for (const auto& line : log_lines_with(log, {mark})) {
    if (const auto match = Pattern(pattern).find(line); !match.empty()) return {match.begin() + 1, match.end()};
  }
  return {};
}

double stale_share_in(const fs::path& log) {
  const Strings stale = find_in_log(log, "belong to functions with invalid", R"((\d+) out of (\d+) samples)");
  return stale.empty() ? 0 : parse_real(stale[0]).value_or(0) / std::max(1.0, parse_real(stale[1]).value_or(1));
}

// BOLT names these functions only with -v=1.
std::set<std::string, std::less<>> opaque_functions_in(const fs::path& log) {
  std::set<std::string, std::less<>> names;
  for_each_line(log, [&](std::string_view line) {
    const std::string_view name = between(line, "failed to post-process indirect branches for ", "(");
    if (!name.empty()) names.emplace(bare_symbol(name));
  });
  return names;
}

Findings check_resources(Task task, const fs::path& input, const fs::path& output, Progress& progress) {
  const Estimate needed = estimate(task, input);
  const std::string what =
      fmt::format("BOLT needs about {} of memory and {} of disk for {}", format_bytes(needed.memory),
                  format_bytes(needed.disk), input.filename().string());
  if (needed.memory > gibibyte) progress.note(what);
  if (needed.memory <= usable_memory() && needed.disk <= free_disk(output)) return {};
  const Finding finding = warning(codes::low_resources,
                                  fmt::format("{}; this machine has {} and {}", what, format_bytes(usable_memory()),
                                              format_bytes(free_disk(output))),
                                  "Use a larger machine, or free some disk space.");
  progress.note("warning: " + finding.message);
  return {finding};
}

// The estimates are rough, so together they get only half of the memory.
size_t side_by_side(Task task, const std::vector<Rewrite>& files, int jobs) {
  uint64_t largest = 1;
  for (const auto& file : files) largest = std::max(largest, estimate(task, file.input).memory);
  return std::clamp<size_t>(usable_memory() / 2 / largest, 1, std::min(files.size(), static_cast<size_t>(jobs)));
}

// BOLT writes its command into the result, so paths into nearby directories become relative too.
void run_in(const fs::path& directory, Command& command) {
  command.cwd = directory;
  for (auto& word : command.argv) {
    word = replace_all(word, directory.string() + "/", "");
    word = replace_all(word, directory.parent_path().string() + "/", "../");
    word = replace_all(word, directory.parent_path().parent_path().string() + "/", "../../");
  }
}

Strings with_own_flags(Task task, const fs::path& input, const Strings& given) {
  // Without -relocs, a lack of relocations would quietly leave out most of the work.
  Strings flags = concatenated({{"-relocs"}, given});
  if (task == Task::instrument) return flags;
  const auto sets_verbosity = [](const auto& flag) { return has({"-v", "--v"}, flag.substr(0, flag.find('='))); };
  if (std::ranges::none_of(given, sets_verbosity)) flags.emplace_back("-v=1");
  // BOLT's threads would mix up the lines that name the functions which it cannot follow.
  if (!contains(join(given, " "), "-sequential-disassembly")) flags.emplace_back("-sequential-disassembly");
  // BOLT's runtimes need a second, writable segment.
  if (has_spare_header(input) && !mentions(join(given, " "), "-(hugify|use-gnu-stack)"))
    flags.emplace_back("-use-gnu-stack");
  return flags;
}

std::string skip_flag(std::string_view symbol) {
  return fmt::format("-skip-funcs={}(/.*)?", replace_all(replace_all(symbol, "$", "[$]"), ".", "[.]"));
}

// BOLT numbers the local symbols of one name: "f/1", "f/2".
std::string list_all_but(const std::set<std::string>& skipped, const fs::path& binary) {
  std::map<std::string, size_t> locals;
  std::string list = "no-such-function\n";
  for_each_symbol(binary, [&](const ElfSymbol& symbol) {
    const std::string name(symbol.name);
    if (skipped.contains(name)) return;
    list += symbol.is_local ? fmt::format("{}/{}\n", name, ++locals[name]) : name + "\n";
  });
  return list;
}

// Keeps BOLT away from the `excluded` functions, and from those that it cannot move. A long list goes into `list_file`.
void select_functions(const fs::path& binary, const Strings& excluded, const fs::path& list_file, Outcome& outcome) {
  // LLVM 19 stops at these functions, and LLVM 22 passes over them in silence.
  const Strings unmovable = functions_with_relocated_labels(binary);
  std::set<std::string> skipped(unmovable.begin(), unmovable.end());
  if (const FunctionNames names(excluded); !names.empty()) {
    std::set<uint64_t> addresses;
    for_each_symbol(binary, [&](const ElfSymbol& symbol) {
      if (symbol.is_function && names.includes(symbol.name)) addresses.insert(symbol.address);
    });
    // A function must not slip through under an alias.
    for_each_symbol(binary, [&](const ElfSymbol& symbol) {
      if (!symbol.name.empty() && addresses.contains(symbol.address)) skipped.emplace(symbol.name);
    });
  }

  if (excluded.size() <= most_names_to_skip) {
    for (const auto& symbol : skipped) outcome.selection_flags.push_back(skip_flag(symbol));
  } else {
    write_file(list_file, list_all_but(skipped, binary));
    outcome.selection_flags.push_back("-funcs-file-no-regex=" + list_file.string());
  }
  if (unmovable.empty()) return;
  Strings readable;
  for (const auto& function : unmovable) readable.push_back(readable_name(function));
  outcome.findings.push_back(
      warning(codes::skipped_functions,
              fmt::format("BOLT leaves {} in {} as it is, because of a computed goto in position-independent code",
                          join_some(readable), binary.filename().string()),
              "If the function is hot and in an executable, build with "
              "\"flags\": [\"-fno-pie\"] and \"link_flags\": [\"-no-pie\"]."));
}

[[noreturn]] void explain_failure(const ToolRun& run, const Toolchain& toolchain) {
  const Strings option = find_in_log(run.log, "Unknown command line argument", "argument '([^']*)'");
  const bool bad_value = run.logged({"llvm-bolt: for the -"});
  if (!option.empty() || bad_value) {
    throw Failure(run.blame(error(codes::tool_failed,
                                  fmt::format("llvm-bolt {} does not accept {}", toolchain.version(),
                                              bad_value ? "the value of one of its options" : option[0]),
                                  "Change the stage's flags, or choose another release with --llvm.")));
  }
  throw Failure(run.diagnose(
      error(codes::tool_failed, run.exit.ok() ? "llvm-bolt wrote no program" : "llvm-bolt " + run.exit.describe(),
            "If the error names a function, put it into the stage's \"exclude\": {\"bolt\": [...]}. "
            "Another release may do better (--llvm).")));
}

}  // namespace

const Strings& default_flags() {
  static const Strings flags{"-reorder-blocks=ext-tsp",
                             "-reorder-functions=cdsort",
                             "-split-functions",
                             "-split-all-cold",
                             "-split-eh",
                             "-dyno-stats"};
  return flags;
}

Estimate estimate(Task task, const fs::path& binary) {
  // Scaled from clang itself: see "The relinked clang" in docs/measurements.md.
  const uint64_t code = require_elf(binary).code_size;
  const uint64_t size = fs::file_size(binary);
  if (task == Task::instrument) return {(100 * mebibyte) + (290 * code), size + (10 * code)};
  return {(100 * mebibyte) + (60 * code), size + code};
}

Strings instrumentation_flags(const fs::path& fdata, bool continuous) {
  const std::string file = "-instrumentation-file=" + fdata.string();
  if (!continuous) return {"-instrument", file, "-instrumentation-file-append-pid"};
  // By default each write clears the counters, so an idle last second would leave an empty file.
  return {"-instrument", file, "-instrumentation-sleep-time=1", "-instrumentation-no-counters-clear",
          "-instrumentation-wait-forks"};
}

Strings runtime_flags(const Toolchain& toolchain, const fs::path& named, const fs::path& binary) {
  const fs::path runtime = named.empty() ? toolchain.find(parts::bolt_runtime).value_or("") : named;
  const std::string wanted = require_elf(binary).architecture;
  if (const std::string found = archive_architecture(runtime); found != wanted) {
    fail(codes::missing_tool,
         fmt::format("the BOLT runtime {} is {}, and the program is for {}", runtime.string(),
                     found.empty() ? "no archive of objects" : "for " + found, wanted),
         fmt::format("Unpack the {} build of {}, and name its libbolt_rt_instr.a in project.bolt_runtime.", wanted,
                     toolchain.package_of(parts::bolt_runtime)));
  }
  if (named.empty()) return {};
  // LLVM 19 puts its own library directory in front of any path.
  const fs::path libraries = fs::canonical(toolchain.tool("llvm-bolt")).parent_path().parent_path() / "lib";
  return {"-runtime-instrumentation-lib=" + named.lexically_relative(libraries).string()};
}

std::vector<Outcome> rewrite(const Toolchain& toolchain, Runner& runner, Task task, const std::vector<Rewrite>& files) {
  if (files.empty()) return {};
  const std::string verb = task == Task::instrument ? "instrumenting" : "optimizing";
  Strings names;
  for (const auto& file : files) names.push_back(file.input.filename());
  runner.progress().activity(fmt::format("{} {} with BOLT", verb, join_some(names)));

  const size_t width = side_by_side(task, files, runner.jobs());
  std::vector<Outcome> outcomes(files.size());
  std::vector<std::pair<std::string, Command>> commands;
  std::deque<Input> inputs;
  for (size_t i = 0; i < files.size(); ++i) {
    const auto& [input, output, flags, directory, excluded] = files[i];
    outcomes[i].findings = check_resources(task, input, output, runner.progress());
    const Input& readable = inputs.emplace_back(input, runner, i);
    Command command{{toolchain.tool("llvm-bolt"), readable.file(), "-o", output,
                     fmt::format("-thread-count={}", static_cast<size_t>(runner.jobs()) / width)}};
    append(command.argv, with_own_flags(task, input, flags));
    const fs::path list = runner.new_log(fmt::format("functions-{}", i)).replace_extension(".txt");
    select_functions(input, excluded, list, outcomes[i]);
    append(command.argv, outcomes[i].selection_flags);
    if (!directory.empty()) run_in(directory, command);
    fs::remove(output);
    const bool is_namesake = std::ranges::count(names, names[i]) > 1;
    commands.emplace_back(fmt::format("{}-{}{}", verb, names[i], is_namesake ? fmt::format("-{}", i) : ""), command);
  }

  const std::vector<ToolRun> runs = runner.run_all(commands, width);
  for (size_t i = 0; i < runs.size(); ++i) {
    const ToolRun& run = runs[i];
    const auto output = read_elf(files[i].output);
    if (!run.exit.ok() || !output || !output->was_bolted()) explain_failure(run, toolchain);
    // An instrumented program is never delivered, and processors ignore the stand-ins.
    if (task == Task::optimize) inputs[i].restore_prefixes(files[i].output);
    if (const Strings repair = restore_stack_header(files[i].input, files[i].output); !repair.empty())
      runner.journal(shell_join(repair));
    const Strings profiled = find_in_log(run.log, "non-empty execution profile", R"((\d+) out of \d+ functions)");
    if (!profiled.empty()) outcomes[i].profiled_functions = parse_integer<uint64_t>(profiled[0]).value_or(0);
    outcomes[i].stale_share = stale_share_in(run.log);
    outcomes[i].opaque_functions = opaque_functions_in(run.log);
  }
  return outcomes;
}

double stale_share(const Toolchain& toolchain, Runner& runner, const fs::path& binary, const fs::path& fdata) {
  const Input input(binary, runner);
  const ToolRun run = runner.inspect(
      "fit", {{toolchain.tool("llvm-bolt"), input.file(), "-data=" + fdata.string(), "-o", "/dev/null"}});
  // BOLT prints this figure before it rewrites, so a later failure does not matter here.
  if (!run.logged({"non-empty execution profile"})) explain_failure(run, toolchain);
  return stale_share_in(run.log);
}

}  // namespace pgo::bolt
