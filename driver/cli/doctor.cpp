// `doctor`: what this machine can do, and with a recipe, whether it can run that.
#include "driver/cli/open_recipe.hpp"
#include "driver/engine/local_executor.hpp"
#include "driver/engine/preflight.hpp"
#include "driver/report/display.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/tools/perf.hpp"
#include "driver/tools/sampler.hpp"
#include "driver/util/machine.hpp"

namespace pgo::cli {
namespace {

constexpr std::array surveyed_programs{"cmake", "ninja", "meson", "make", "autoconf", "automake", "gcc"};

// The packages that are missing for each ability.
Json survey(const Toolchain& toolchain) {
  const std::vector<std::pair<const char*, Strings>> abilities{
      {"build", {parts::cc, parts::cxx, parts::linker}},
      {"LTO", {parts::linker, parts::archiver, parts::indexer}},
      {"PGO", {parts::profile_tool, parts::profile_runtime}},
      {"AutoFDO", {parts::profile_tool, "llvm-profgen"}},
      {"BOLT", {"llvm-bolt"}},
      {"BOLT training", {"llvm-bolt", parts::bolt_runtime}},
      {"strip", {"llvm-strip"}},
  };
  Json lacking = Json::object();
  for (const auto& [name, parts] : abilities) {
    Strings packages;
    for (const auto& part : parts) {
      if (!toolchain.find(part)) add_once(packages, toolchain.package_of(part));
    }
    if (toolchain.home() == toolchain.root() && toolchain.major() < oldest_llvm)
      packages = {fmt::format("LLVM {} or later", oldest_llvm)};
    lacking.set(name, Json::object({{"ok", packages.empty()}, {"install", packages}}));
  }
  return Json::object({{"version", toolchain.version()}, {"directory", toolchain.root()}, {"abilities", lacking}});
}

std::string format_survey(const Json& machine, const Json& toolchains, const Style& style) {
  std::string text =
      fmt::format("{}, {}, {} of memory, {} of disk free here\n", machine["architecture"].text(),
                  counted(machine["cores"].count(), "core"), format_bytes(machine["memory_bytes"].count()),
                  format_bytes(machine["free_disk_bytes"].count()));
  for (const char* program : surveyed_programs) {
    const std::string absence = has({"cmake", "ninja"}, program)
                                    ? style.red("is missing")
                                    : style.dim("is not installed; only some projects need it");
    text += fmt::format("{} {}\n", program, machine[program].is_null() ? absence : machine[program].text());
  }
  for (const auto& method : machine["methods"].keys()) {
    const Json& answer = machine["methods"][method];
    text += fmt::format("method {}: {}\n", method,
                        answer["ok"].boolean() ? style.green("yes") : style.yellow("no: " + answer["problem"].text()));
  }
  if (toolchains.items().empty()) return text;
  std::vector<Strings> rows{{""}, {""}};
  for (const auto& toolchain : toolchains.items()) {
    rows[0].push_back(style.bold("LLVM " + toolchain["version"].text()));
    rows[1].push_back(style.dim(toolchain["directory"].text()));
  }
  for (const auto& name : toolchains.items()[0]["abilities"].keys()) {
    Strings& row = rows.emplace_back(Strings{name});
    for (const auto& toolchain : toolchains.items()) {
      const Json& ability = toolchain["abilities"][name];
      row.push_back(ability["ok"].boolean() ? style.green("yes")
                                            : style.yellow("no: install " + join(ability["install"].texts(), " ")));
    }
  }
  return text + "\n" + format_table(rows, "") + "\n";
}

Findings rehearse(const Arguments& arguments) {
  OpenRecipe recipe(arguments);
  const TemporaryDirectory scratch;
  Display display;
  LocalExecutor executor(recipe.session(), display, scratch.path());
  Findings findings = preflight(recipe.session(), executor);
  if (!has_error(findings)) append(findings, findings_of([&] { executor.rehearse(); }));
  for (const auto& finding : findings) display.found(finding);
  return findings;
}

}  // namespace

ExitStatus doctor(const Arguments& arguments) {
  Json machine = Json::object({{"architecture", host_architecture()},
                               {"cores", usable_cores()},
                               {"memory_bytes", usable_memory()},
                               {"free_disk_bytes", free_disk(".")}});
  for (const char* program : surveyed_programs)
    machine.set(program, version_in(query_program({program, "--version"}).value_or("")));
  for (const auto& [method, problem] : {std::pair{"branches", perf::probe_branches(true).problem},
                                        {"steps", sampler::problem()},
                                        {"samples", perf::probe_samples().problem}}) {
    machine.member("methods").set(
        method, Json::object({{"ok", problem.empty()}, {"problem", problem.empty() ? Json() : Json(problem)}}));
  }
  Json toolchains = Json::array();
  Findings findings = findings_of([&] {
    std::vector<Toolchain> found = arguments.llvm.empty() ? Toolchain::discover() : std::vector<Toolchain>{};
    if (found.empty()) found.push_back(Toolchain::choose(ToolchainRequest::parse(toolchain_spec(arguments)), {}));
    for (const auto& toolchain : found) toolchains.push(survey(toolchain));
    // The first is the newest.
    throw_if_error(found.front().missing({parts::cc}));
  });
  if (!arguments.json) print_output(arguments, format_survey(machine, toolchains, output_style(arguments)));

  if (arguments.recipe.empty()) {
    append(findings, cmake::check_installation());
    print_findings(findings);
  } else {
    findings = rehearse(arguments);
    if (!has_error(findings) && !arguments.json)
      print_output(arguments, fmt::format("This machine can run {}.\n", arguments.recipe));
  }
  if (arguments.json) print_json(arguments, findings, Json::object({{"machine", machine}, {"toolchains", toolchains}}));
  return exit_status(findings);
}

}  // namespace pgo::cli
