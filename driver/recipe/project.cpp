#include "driver/recipe/project.hpp"

#include "driver/tools/cmake_presets.hpp"

namespace pgo {
namespace {

Templates read_flags(const Fields& fields, std::string_view key) {
  Templates flags = fields.patterns(key, Allow::stages);
  for (const auto& flag : flags) {
    if (flag.expand().find_first_of(";\n") == std::string::npos) continue;
    fields.recipe().complain(flag.where.complaint("CMake cannot pass on a flag with a semicolon or a line break",
                                                  "Put the text in a header, and use -include."));
  }
  return flags;
}

// The command by which the project would call its compiler without the driver.
std::string own_compiler_of(const Fields& fields) {
  const Json& named = fields.recipe().json()["project"]["env"];
  for (const char* variable : {"CC", "CXX"}) {
    const std::string command =
        named[variable].is_string() ? named[variable].text() : environment_value(variable).value_or("");
    if (!command.empty()) return command;
  }
  return "cc";
}

Template read_git_source(const Fields& fields) {
  fields.require("git", "Give the repository's address.");
  const Template address = fields.pattern("git", Allow::params).value_or(Template{});
  const git::Checkout checkout{contains(address.expand(), ":") ? address.expand() : address.path().string(),
                               fields.text("rev").value_or("HEAD")};
  if (checkout.url.starts_with('-')) fields.complain("git", "is not an address", "Give a URL or a directory.");
  if (checkout.revision.empty() || checkout.revision.starts_with('-'))
    fields.complain("rev", "is not a revision", "Give a commit, a tag or a branch.");
  const fs::path root = fields.recipe().add_checkout(checkout);
  const fs::path subdir = fs::path(fields.text("subdir").value_or(".")).lexically_normal();
  if (subdir.is_absolute() || (!subdir.empty() && *subdir.begin() == ".."))
    fields.complain("subdir", "leaves the repository", "Give a path inside it.");
  return {{resolve(root, subdir).string()}, fields.where()};
}

}  // namespace

Template read_source(const Fields& fields, Allow allow) {
  if (fields.raw("source").is_object()) return read_git_source(fields.object("source", "git_source"));
  return fields.pattern("source", allow).value_or(Template{{"."}, fields.where(), fields.where().directory()});
}

Project read_project(const Fields& project, const Fields& stage) {
  const auto from = [&](std::string_view key) -> const Fields& {
    project.raw(key);
    stage.raw(key);
    return stage.mentions(key) ? stage : project;
  };
  const auto merged = [&](std::string_view key) {
    TemplateMap entries;
    stage.pattern_map(key, Allow::stages, entries);
    if (!stage.mentions(key) || stage.has(key)) project.pattern_map(key, Allow::stages, entries);
    return entries;
  };
  Project result;
  result.source = read_source(from("source"), Allow::params);
  result.targets = from("targets").texts("targets");
  result.targets_at = from("targets").where("targets");
  if (from("optimize").has("optimize")) result.optimize = from("optimize").texts("optimize");
  result.optimize_at = from("optimize").where("optimize");
  // Some of the project's keys mean nothing to a stage that builds another source.
  const auto unless_other_source = [&](std::string_view key) -> const Fields& {
    const Fields& usual = from(key);
    return stage.has("source") ? stage : usual;
  };
  result.named_system = system_named(unless_other_source("system").choice("system", system_names()).value_or(""));
  result.configure_args = unless_other_source("configure_args").patterns("configure_args", Allow::stages);
  result.is_llvm = unless_other_source("checks").choice("checks", {"llvm", "none"}) == "llvm";
  result.goals = unless_other_source("goals").texts("goals");
  const Fields commands = unless_other_source("commands").object("commands", "commands");
  for (const char* step : {"configure", "build", "install", "test"}) {
    if (const auto text = commands.literal(step)) result.commands[step] = *text;
  }
  result.preset = unless_other_source("preset").text("preset").value_or("");
  result.preset_at = unless_other_source("preset").where("preset");
  if (const Fields& holder = unless_other_source("trainer"); holder.raw("trainer").is_array())
    result.trainer = holder.patterns("trainer", Allow::params);
  else if (const auto one = holder.pattern("trainer", Allow::params))
    result.trainer = {*one};
  result.caches = from("caches").patterns("caches", Allow::stages);
  result.defines = merged("defines");
  result.env = merged("env");
  from("own_flags").pattern_map("own_flags", Allow::params, result.own_flags);
  result.flags = read_flags(from("flags"), "flags");
  result.link_flags = read_flags(from("link_flags"), "link_flags");
  result.toolchain_file = from("toolchain_file").pattern("toolchain_file", Allow::stages);
  result.emulator = from("emulator").texts("emulator");
  result.profile_runtime = from("profile_runtime").pattern("profile_runtime", Allow::params);
  result.bolt_runtime = from("bolt_runtime").pattern("bolt_runtime", Allow::params);
  const Fields& launcher = from("launcher");
  result.launcher = launcher.raw("launcher").is_array() ? launcher.texts("launcher")
                                                        : Strings{launcher.text("launcher").value_or("")};
  std::erase(result.launcher, "");
  result.share_front_end = from("share_front_end").boolean("share_front_end").value_or(true);
  result.share_gib = from("share_gib").number("share_gib", 0, 1e6).value_or(result.share_gib);
  result.shrinks_untrained = from("untrained").choice("untrained", {"fast", "small"}) == "small";
  result.use_lld = from("linker").choice("linker", {"lld", "project"}) != "project";
  // The project's exclusions name files and functions of the project's source.
  if (const Exclusions common = read_exclusions(project); !stage.has("source")) result.exclusions = common;
  result.exclusions.add(read_exclusions(stage));
  return result;
}

Templates Project::scripts() const {
  Templates all = caches;
  if (toolchain_file) all.push_back(*toolchain_file);
  return all;
}

SystemKind Project::system() const {
  return named_system ? *named_system : detect_system(source.path()).value_or(SystemKind::cmake);
}

Findings check_source(const Template& source, const Recipe& recipe, SystemKind system) {
  const fs::path directory = source.path();
  if (has_build_files(directory, system) || recipe.is_checkout_pending(directory)) return {};
  std::string fix =
      "Name the directory that holds the project's top CMakeLists.txt, meson.build, configure or Makefile.";
  if (!source.params.empty()) {
    fix = fmt::format("Pass --set {}=DIR. {}", source.params[0], recipe.params().at(source.params[0]).help);
  }
  return {source.where.complaint(
      fmt::format("{} {}", directory.string(),
                  is_folder(directory) ? fmt::format("has no {}", main_build_file(system)) : "does not exist"),
      fix, codes::missing_input)};
}

Findings check_project(const Project& project, const Recipe& recipe) {
  Findings findings = check_source(project.source, recipe, project.system());
  const auto require = [&](const Template& file, const Code& code) {
    if (!file.placeholders().empty() || is_file(file.path()) || recipe.is_checkout_pending(file.path())) return;
    findings.push_back(file.where.complaint(file.path().string() + " does not exist",
                                            "Correct the path. It starts at the directory of the recipe file.", code));
  };
  for (const auto& script : project.scripts()) require(script, codes::missing_input);
  for (const auto& part : project.trainer) {
    if (project.trainer.size() == 1 && is_folder(part.path()))
      append(findings, check_source(part, recipe));
    else
      require(part, codes::missing_input);
  }
  if (!project.preset.empty() && is_file(project.source.path() / "CMakeLists.txt")) {
    for (const auto& problem : findings_of([&] { cmake::resolve_preset(project.source.path(), project.preset); }))
      findings.push_back(project.preset_at.complaint(problem.message, problem.fix));
  }
  for (const auto& runtime : {project.profile_runtime, project.bolt_runtime}) {
    if (runtime) require(*runtime, codes::missing_tool);
  }
  for (const Strings& command : {project.emulator, project.launcher}) {
    if (command.empty() || is_program(Command{command}.program().value_or(""))) continue;
    findings.push_back(error(codes::missing_tool, fmt::format("{} is not on PATH", command[0]),
                             "Install it, or give its whole path."));
  }
  return findings;
}

Environment expand_environment(const TemplateMap& env, const Resolver& resolver) {
  Environment result;
  for (const auto& [name, value] : env) result[name] = value ? std::optional(value->expand(resolver)) : std::nullopt;
  return result;
}

std::optional<ToolchainSpec> read_toolchain(const Fields& fields) {
  if (fields.raw("toolchain").is_object()) {
    const Fields built = fields.object("toolchain", "built_toolchain");
    built.require("stage", "Name the stage that builds the toolchain.");
    const auto stage = built.text("stage");
    if (!stage) return std::nullopt;
    return ToolchainSpec{{}, Reference{*stage, built.where("stage"), Reference::Wants::binaries}};
  }
  const auto value = fields.pattern("toolchain", Allow::params);
  if (!value) return std::nullopt;
  const std::string text = value->expand();
  if (text == "own") return ToolchainSpec{ToolchainRequest::of_default_compiler(own_compiler_of(fields))};
  if (text == "rival") return ToolchainSpec{.is_rival = true};
  if (!ToolchainRequest::parse(text).gcc.empty() && (!contains(text, "/") || !fields.recipe().moved_to().empty()))
    return ToolchainSpec{{.gcc = fs::path(text).filename()}};
  // Another machine's directory means nothing here, and `plan` must not run a "clang" that came with the recipe.
  if (!fields.recipe().moved_to().empty() && !parse_integer<int>(text)) return ToolchainSpec{};
  return ToolchainSpec{
      ToolchainRequest::parse(text.empty() || parse_integer<int>(text) ? text : value->path().string())};
}

ToolchainSpec ToolchainSpec::completed_by(const ToolchainSpec& general) const {
  if (built_by || !installed.llvm.empty()) return *this;
  if (is_rival) return {{.llvm = general.installed.llvm}, {}, true, general.installed.gcc.empty()};
  return {general.installed.overridden_by(installed)};
}

}  // namespace pgo
