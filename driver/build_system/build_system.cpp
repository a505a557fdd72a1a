#include "driver/build_system/build_system.hpp"

#include "driver/util/shell.hpp"

namespace pgo {
namespace {

constexpr const char* make_believe_destdir = "/pgo-driver-destdir";

std::set<std::string> file_names_in(std::string text) {
  std::ranges::replace_if(text, [](char c) { return contains("'\";()=", {&c, 1}); }, ' ');
  std::set<std::string> names;
  for (const auto line : split_lines(text)) {
    for (const auto word : split_words(line)) names.insert(fs::path(word).filename());
  }
  return names;
}

Strings assignments(const BuildSpec& spec, const char* prefix = "") {
  Strings words;
  for (const auto& [name, value] : spec.defines) words.push_back(fmt::format("{}{}={}", prefix, name, value));
  return words;
}

class Meson : public BuildSystem {
 public:
  bool builds_in_source() const override { return false; }

  void configure(const BuildSite& site) const override {
    const BuildSpec& spec = site.spec;
    const auto sets = [&](const char* option) {
      return spec.defines.contains(option) || contains(join(spec.configure_args, " "), option + std::string("="));
    };
    Strings argv{"meson", "setup", site.build, spec.source};
    if (!sets("buildtype")) argv.emplace_back("--buildtype=release");
    if (!sets("prefix") && !spec.install_prefix.empty()) argv.push_back("--prefix=" + spec.install_prefix.string());
    append(argv, assignments(spec, "-D"));
    append(argv, spec.configure_args);
    site.require("configure", argv);
  }

  void build(const BuildSite& site) const override {
    Strings argv{"ninja", "-j", std::to_string(site.runner.jobs())};
    append(argv, site.spec.goals.empty() ? Strings{"all"} : site.spec.goals);
    if (site.spec.code.required.has(Need::test_programs)) argv.emplace_back("meson-test-prereq");
    site.require("build", argv);
  }

  InstallRules install_rules(const BuildSite& site) const override {
    const Json installed = load_json(site.build / "meson-info/intro-installed.json");
    InstallRules rules{installed.keys().empty() ? Strings{} : Strings{"meson", "install", "--no-rebuild"}};
    for (const fs::path file : installed.keys()) rules.names.insert(file.filename());
    return rules;
  }

  Strings test_command(const BuildSite& site) const override {
    if (load_json(site.build / "meson-info/intro-tests.json").items().empty()) return {};
    // Instrumented programs are slower than the project's time limits expect.
    return {"meson", "test", "--no-rebuild", "--print-errorlogs", "--timeout-multiplier=10"};
  }
};

class Make : public BuildSystem {
 public:
  bool builds_in_source() const override { return true; }

  void configure(const BuildSite& /*site*/) const override {}

  void build(const BuildSite& site) const override {
    Strings argv = make(site, {"-j", std::to_string(site.runner.jobs())});
    append(argv, site.spec.goals);
    site.require("build", argv);
  }

  // A rule that ignores DESTDIR would write into the system, so it is first run dry.
  InstallRules install_rules(const BuildSite& site) const override {
    const std::string plan =
        site.ask("install-plan", make(site, {"-n", "install", fmt::format("DESTDIR={}", make_believe_destdir)}))
            .value_or("");
    const auto uses_it = [](std::string_view line) {
      return contains(line, make_believe_destdir) && !contains(line, "DESTDIR=");
    };
    if (std::ranges::none_of(split_lines(plan), uses_it)) return {};
    return {make(site, {"install"}), file_names_in(plan)};
  }

  Strings test_command(const BuildSite& site) const override {
    // Without a rule, Make would take a file or a directory of that name as done.
    const std::string rules =
        site.ask("rules",
                 {"sh", "-c", shell_join(make(site, {"-npq", ".DEFAULT"})) + " 2>&1 | grep -E -B1 '^(check|test):'"})
            .value_or("");
    for (const char* goal : {"check", "test"}) {
      if (contains("\n" + rules, fmt::format("\n{}:", goal)) &&
          !contains(rules, fmt::format("Not a target:\n{}:", goal)))
        return make(site, {goal});
    }
    return {};
  }

 protected:
  virtual Strings variables(const BuildSpec& spec) const {
    Strings words;
    for (const char* name : {"PREFIX", "prefix"}) {
      if (!spec.install_prefix.empty() && !spec.defines.contains(name))
        words.push_back(fmt::format("{}={}", name, spec.install_prefix.string()));
    }
    append(words, assignments(spec));
    return words;
  }

  Strings make(const BuildSite& site, const Strings& arguments) const {
    Strings argv{"make"};
    append(argv, variables(site.spec));
    // A variable among the goals holds for the install and the tests too.
    std::ranges::copy_if(site.spec.goals, std::back_inserter(argv),
                         [](const std::string& goal) { return contains(goal, "="); });
    append(argv, arguments);
    return argv;
  }
};

class Autotools : public Make {
 public:
  void configure(const BuildSite& site) const override {
    const BuildSpec& spec = site.spec;
    if (!is_file(site.build / "configure")) generate(site);
    Strings argv{is_program(site.build / "configure") ? "./configure" : "sh"};
    if (argv[0] == "sh") argv.emplace_back("./configure");
    if (!spec.install_prefix.empty()) argv.push_back("--prefix=" + spec.install_prefix.string());
    append(argv, spec.configure_args);
    append(argv, assignments(spec));
    site.require("configure", argv);
  }

  void build(const BuildSite& site) const override {
    Make::build(site);
    // Automake builds test programs only on the way to running them.
    if (site.spec.code.required.has(Need::test_programs) && is_file(site.build / "Makefile.am"))
      site.require("test-programs", make(site, {"-j", std::to_string(site.runner.jobs()), "check", "TESTS="}));
  }

 protected:
  Strings variables(const BuildSpec& /*spec*/) const override { return {}; }

 private:
  // Tries autoreconf first, since a project's own script often needs more tools than the build does.
  static void generate(const BuildSite& site) {
    const Findings problems = findings_of([&] { site.require("autoreconf", {"autoreconf", "--force", "--install"}); });
    for (const char* script : {"./autogen.sh", "./bootstrap"}) {
      if (problems.empty() || !is_file(site.build / script)) continue;
      site.require("autogen", {"env", "NOCONFIGURE=1", script});
      return;
    }
    throw_if_error(problems);
  }
};

}  // namespace

void BuildSite::require(const char* step, const Strings& argv) const {
  const ToolRun run = runner.run(step, {argv, env, build});
  if (run.exit.ok()) return;
  throw Failure(run.diagnose(
      error(codes::build_failed, fmt::format("{} {} in {}", argv[0], run.exit.describe(), spec.source.string()),
            "Fix the error. Options for the project go in the recipe's project.configure_args and project.defines.")));
}

std::optional<std::string> BuildSite::ask(const char* name, const Strings& argv) const {
  const ToolRun run = runner.inspect(name, {argv, env, build});
  return run.exit.ok() ? std::optional(read_file(run.log)) : std::nullopt;
}

const BuildSystem& build_system(SystemKind kind) {
  static const Meson meson;
  static const Autotools autotools;
  static const Make make;
  if (kind == SystemKind::meson) return meson;
  return kind == SystemKind::autotools ? autotools : make;
}

Findings check_build_tools(SystemKind kind, const fs::path& source) {
  std::map<std::string, const char*> packages;
  if (kind == SystemKind::meson) packages["meson"] = "meson";
  if (kind == SystemKind::autotools || kind == SystemKind::make) packages["make"] = "make";
  if (kind == SystemKind::autotools && !is_file(source / "configure"))
    packages["autoreconf"] = "autoconf automake libtool";
  Findings findings;
  for (const auto& [program, package] : packages) {
    if (!find_program(program))
      findings.push_back(error(codes::missing_tool, program + " is not on PATH",
                               fmt::format("Install it (Debian, Ubuntu: apt install {}).", package)));
  }
  return findings;
}

}  // namespace pgo
