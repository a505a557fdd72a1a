#include "driver/workload/compile_database.hpp"

#include <algorithm>

#include "driver/project/compiler_call.hpp"
#include "driver/project/project_model.hpp"
#include "driver/util/pattern.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

// These would write into the user's tree, or read what only its own build can make.
bool is_dropped(const Argument& argument) {
  return is_about_outputs(argument) || loads_precompiled_header(argument) || argument[0] == "--serialize-diagnostics" ||
         argument[0].starts_with("-save-temps");
}

std::optional<ReplayStep> step_of(const Json& entry, const fs::path& base) {
  ReplayStep step{.arguments = {}, .output = {}, .directory = resolve(base, entry["directory"].text())};
  const fs::path source = resolve(step.directory, entry["file"].text());
  const Strings words = entry.has_key("arguments") ? entry["arguments"].texts() : shell_split(entry["command"].text());
  if (!is_c_family_source(source) || !has(words, "-c") || has(words, "-emit-pch") || has(words, "c++-header") ||
      has(words, "c-header"))
    return std::nullopt;

  std::string as_named = source;
  for (const auto& argument : group_arguments(words)) {
    const std::string& word = argument[0];
    if (step.arguments.empty() && has({"ccache", "sccache", "distcc", "icecc"}, fs::path(word).filename().string()))
      continue;
    if (!word.starts_with('-') && resolve(step.directory, word) == source)
      as_named = word;
    else if (!is_dropped(argument))
      append(step.arguments, argument);
  }
  step.arguments.push_back(as_named);
  step.output = source.string() + ".o";
  return step;
}

// "aarch64-linux-gnu" for aarch64-linux-gnu-gcc-12.
std::string target_in_name(const fs::path& compiler) {
  const std::string name = compiler.filename();
  const size_t end =
      std::min({name.find("-gcc"), name.find("-g++"), name.find("-cc"), name.find("-c++"), name.find("-clang")});
  // The "musl" of musl-gcc is no target.
  return end != std::string::npos && name.find('-') < end ? name.substr(0, end) : "";
}

// Clang says "unknown argument: '-fconserve-stack'", or "unsupported option '-mrecord-mcount' for target".
Strings refused_options(const ReplayStep& step, const Strings& compiler, Runner& runner) {
  const Command question{concatenated({compiler, {step.arguments.begin() + 1, step.arguments.end()}, {"-###"}}),
                         {{"LC_ALL", "C"}, {"LLVM_PROFILE_FILE", "/dev/null"}},
                         step.directory};
  Strings options;
  for_each_line(runner.inspect("options", question).log, [&](std::string_view line) {
    if (!mentions(line, "error: (unknown argument|unsupported|unrecognized command-line option)")) return;
    // "unsupported argument 'x' to option '-mfoo='" has the two parts the other way round.
    const std::string first(between(line, "'", "'"));
    options.push_back(std::string(between(line, "to option '", "'")) + first);
  });
  return options;
}

}  // namespace

std::vector<ReplayStep> read_compile_database(const fs::path& file) {
  Json entries;
  std::string problem = is_file(file) ? "is not a list of commands" : "does not exist";
  try {
    if (is_file(file)) entries = parse_json(read_file(file)).value;
  } catch (const JsonError& mistake) {
    problem = fmt::format("is not JSON (line {}: {})", mistake.line, mistake.what());
  }
  if (!entries.is_array()) {
    fail(codes::missing_input, fmt::format("the compile database {} {}", file.string(), problem),
         "Name a compile_commands.json. CMake and Meson write one, Linux has `make compile_commands.json`, and `bear` "
         "records any build.");
  }
  std::map<std::string, ReplayStep> by_source;
  for (const auto& entry : entries.items()) {
    if (auto step = step_of(entry, file.parent_path())) by_source.try_emplace(step->output, *step);
  }
  const auto steps = by_source | std::views::values;
  return {steps.begin(), steps.end()};
}

void fit_to_compiler(std::vector<ReplayStep>& steps, const Strings& compiler, Runner& runner) {
  std::set<std::string> asked;
  Strings refused;
  for (auto& step : steps) {
    Strings& words = step.arguments;
    // The database may be for another compiler, so warnings are turned off.
    words.insert(words.end() - 1, {"-w", "-Qunused-arguments"});
    // A plug-in loads only into the compiler that it was built for.
    std::erase_if(words, [](const std::string& word) { return word.starts_with("-fplugin"); });
    if (const std::string target = target_in_name(words[0]); !target.empty())
      words.insert(words.begin() + 1, "--target=" + target);
    bool has_new_option = false;
    for (const auto& word : words) {
      if (word.starts_with('-') && !word.starts_with("-D") && !word.starts_with("-I") && asked.insert(word).second)
        has_new_option = true;
    }
    // Repeat, since clang reports bad values of options only after all unknown options are gone.
    for (size_t known = SIZE_MAX; known != refused.size();) {
      known = refused.size();
      std::erase_if(words, [&](const std::string& word) { return has(refused, word); });
      if (!has_new_option) break;
      for (const auto& option : refused_options(step, compiler, runner)) add_once(refused, option);
    }
  }
}

}  // namespace pgo
