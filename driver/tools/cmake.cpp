#include "driver/tools/cmake.hpp"

#include <algorithm>
#include <tuple>

#include "driver/util/shell.hpp"

namespace pgo::cmake {

namespace {

Findings find_faults_in_installation() {
  // CMake 3.21 brought linker launchers; Ninja 1.10 is what it needs.
  Findings findings;
  for (const auto& [program, oldest, package] :
       {std::tuple{"cmake", "3.21", "cmake"}, {"ninja", "1.10", "ninja-build"}}) {
    const auto version = version_in(query_program({program, "--version"}).value_or(""));
    if (version && version_numbers(*version) >= version_numbers(oldest)) continue;
    findings.push_back(
        error(codes::missing_tool,
              version ? fmt::format("{} {} is too old", program, *version) : fmt::format("{} is not on PATH", program),
              fmt::format("Install {} or later (Debian, Ubuntu: apt install {}).", oldest, package)));
  }
  return findings;
}

}  // namespace

const Findings& check_installation() {
  static const Findings findings = find_faults_in_installation();
  return findings;
}

std::string quote(std::string_view text) {
  std::string level = "=";
  while (contains(text, "]" + level)) level += '=';
  return fmt::format("[{0}[{1}]{0}]", level, text);
}

std::string option_group(const Strings& arguments) {
  static const std::map<char, std::string> escapes{
      {'"', R"(\")"}, {'\\', R"(\\)"}, {'>', "$<ANGLE-R>"}, {'$', "$<1:$>"}};
  std::string group = "SHELL:";
  for (const auto& argument : arguments) {
    group += " \"";
    for (const char c : argument) group += escapes.contains(c) ? escapes.at(c) : std::string(1, c);
    group += '"';
  }
  return group;
}

Paths with_includes(const fs::path& script) {
  Paths scripts{script};
  for (size_t i = 0; i < scripts.size(); ++i) {
    if (!is_file(scripts[i])) continue;
    const fs::path directory = scripts[i].parent_path();
    for_each_line(fs::path(scripts[i]), [&](std::string_view line) {
      const Strings arguments = shell_split(between(line, "include(", ")"));
      if (arguments.empty() || trim(line).starts_with('#')) return;
      const fs::path file =
          resolve(directory, replace_all(arguments[0], "${CMAKE_CURRENT_LIST_DIR}", directory.string()));
      if (is_file(file) && std::ranges::count(scripts, file) == 0) scripts.push_back(file);
    });
  }
  return scripts;
}

void Configuration::use_toolchain(const Toolchain& toolchain) {
  defines["CMAKE_C_COMPILER"] = toolchain.cc();
  defines["CMAKE_CXX_COMPILER"] = toolchain.cxx();
  // The system's ar cannot index this release's bitcode.
  for (const auto& [variable, part] : {std::pair{"AR", parts::archiver}, {"RANLIB", parts::indexer}}) {
    const auto program = toolchain.find(part);
    if (!program) continue;
    for (const char* form : {"CMAKE_", "CMAKE_C_COMPILER_", "CMAKE_CXX_COMPILER_"})
      defines[std::string(form) + variable] = *program;
  }
}

Command Configuration::command() const {
  Strings argv{"cmake", "-G", "Ninja", "-S", source, "-B", build, "--no-warn-unused-cli"};
  // Defines come first, so that a cache can read them.
  for (const auto& [name, value] : defines) argv.push_back(fmt::format("-D{}={}", name, value));
  for (const auto& cache : caches) append(argv, {"-C", cache});
  if (!last_cache.empty()) append(argv, {"-C", last_cache});
  return {argv, env};
}

void configure(Runner& runner, const Configuration& configuration, const fs::path& trace) {
  runner.progress().activity("configuring");

  Command command = configuration.command();
  if (!trace.empty()) {
    command.argv.insert(command.argv.begin() + 1,
                        {"--trace-expand", "--trace-format=json-v1", "--trace-redirect=" + trace.string()});
  }
  ToolRun run = runner.inspect("configure", command);
  run.command = configuration.command();
  run.require(
      codes::build_failed, fmt::format("CMake could not configure {}", configuration.source.string()),
      "The lines above say what CMake lacks. Install that, or give the project its options in project.defines.");
}

}  // namespace pgo::cmake
