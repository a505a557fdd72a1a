#include "driver/tools/cmake_presets.hpp"

#include "driver/tools/runner.hpp"
#include "driver/util/pattern.hpp"

namespace pgo::cmake {
namespace {

// CMake prints `  NAME:TYPE="value"` and escapes nothing, so a value may go on for several lines.
Preset parse_preset(std::string_view text) {
  static const Pattern start(R"(^  ([^ :=]+)(:[A-Z]+)?=")");
  Preset preset;
  auto* section = &preset.variables;
  std::string* value = nullptr;
  for (const auto line : split_lines(text)) {
    if (line == "Preset environment variables:") {
      section = &preset.environment;
      value = nullptr;
    } else if (const auto match = start.find(line); !match.empty()) {
      value = &((*section)[std::string(match[1])] = line.substr(match[0].size()));
    } else if (value != nullptr) {
      value->append("\n").append(line);
    }
  }
  for (auto* each : {&preset.variables, &preset.environment}) {
    for (auto& [name, quoted] : *each) quoted.resize(std::min(quoted.rfind('"'), quoted.size()));
  }
  return preset;
}

Preset ask_cmake(const fs::path& source, const std::string& name) {
  const TemporaryDirectory scratch;
  const fs::path answer = scratch.path() / "answer";
  const Strings argv{"cmake", "-S", source, "-B", scratch.path() / "build", "-G", "Ninja", "--preset=" + name, "-N"};
  const ToolRun run = Runner(scratch.path()).inspect("preset", {.argv = argv, .output = answer});
  if (run.exit.ok()) return parse_preset(read_file(answer));
  const Strings known = list_presets(source);
  const std::string complaint =
      replace_all(between(read_file(run.log), "CMake Error: ", "\n"), source.string(), short_path(source));
  fail(codes::invalid_recipe, fmt::format("CMake refuses the preset \"{}\": {}", name, complaint),
       known.empty() || has(known, name) ? "`cmake --list-presets` must show it, in the project's directory."
                                         : suggest(name, known));
}

}  // namespace

Strings list_presets(const fs::path& source) {
  const std::string answer = query_program({"cmake", "-S", source, "--list-presets"}).value_or("");
  Strings names;
  for (const auto line : split_lines(answer)) {
    if (line.starts_with("  \"")) names.emplace_back(between(line, "\"", "\""));
  }
  return names;
}

const Preset& resolve_preset(const fs::path& source, const std::string& name) {
  static std::map<std::pair<fs::path, std::string>, Preset> resolved;
  if (!resolved.contains({source, name})) resolved.emplace(std::pair{source, name}, ask_cmake(source, name));
  return resolved.at({source, name});
}

}  // namespace pgo::cmake
