// A plain Makefile, and one that Autotools writes.
#include "driver/build_system/wrapped/make_install.hpp"
#include "driver/build_system/wrapped/wrapped_system.hpp"
#include "driver/util/pattern.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

Strings assignments(const BuildSpec& spec) {
  Strings words;
  for (const auto& [name, value] : spec.defines) words.push_back(fmt::format("{}={}", name, value));
  return words;
}

// Those of some usual goals that have a rule. Without one, Make would take a file or a directory of that name as done.
Strings known_goals(const BuildSite& site, const Strings& make) {
  Command query{concatenated({make, {"-npq", ".DEFAULT"}}), site.env, site.directory};
  query.env["LC_ALL"] = "C";
  const fs::path log = site.runner.inspect("rules", query).log;
  Strings goals;
  bool is_target = true;
  for_each_line(log, [&](std::string_view line) {
    const std::string name(line.substr(0, line.find(':')));
    if (is_target && name.size() < line.size() && has({"install", "check", "test"}, name)) add_once(goals, name);
    is_target = line != "# Not a target:";
  });
  // It holds the whole environment.
  fs::resize_file(log, 0);
  return goals;
}

// As in "CC = $(PREFIX)gcc".
bool is_part_of_a_name(const char* variable, const fs::path& source) {
  std::string text;
  for (const auto& file : glob_files(source, "*akefile")) text += read_file(file);
  const auto is_followed_by = [&](const char* next) {
    return Pattern(fmt::format(R"(\$[({{]{}[)}}]{})", variable, next)).is_in(text);
  };
  return is_followed_by(R"([\w-])") && !is_followed_by("/");
}

class Make : public WrappedSystem {
 public:
  explicit Make(Strings keys) : WrappedSystem({.keys = std::move(keys), .copy_name = "build"}) {}

  Findings check_tools(const fs::path& /*source*/) const override { return require_program("make", "make"); }

  Strings doubtful_files(const SourceTree& tree) const override { return tree.possible_products(); }
  void configure(const BuildSite& /*site*/) const override {}

  std::string command_by_hand(const BuildSpec& spec) const override {
    return shell_join(concatenated({{"make"}, variables(spec), spec.goals}));
  }

  void build(const BuildSite& site) const override {
    site.require("build",
                 concatenated({{"make", "-j", std::to_string(site.jobs)}, variables(site.spec), site.spec.goals}));
  }

  Commands commands_of(const BuildSite& site) const override {
    const Strings goals = known_goals(site, make(site.spec, {}));
    Commands commands;
    if (has(goals, "install")) commands.install = make(site.spec, {"install"});
    for (const char* goal : {"test", "check"}) {
      if (has(goals, goal)) commands.tests.command = make(site.spec, {goal});
    }
    return commands;
  }

 protected:
  void run_install(const Command& command, const StagingArea& area, Runner& runner) const override {
    install_with_make(command, area, runner);
  }

  virtual Strings variables(const BuildSpec& spec) const {
    Strings words;
    for (const char* name : {"PREFIX", "prefix"}) {
      if (!spec.install_prefix.empty() && !spec.defines.contains(name) && !is_part_of_a_name(name, spec.source))
        words.push_back(fmt::format("{}={}", name, spec.install_prefix.string()));
    }
    return concatenated({words, assignments(spec)});
  }

  // A variable or a directory among the goals holds for the install and the tests too.
  Strings make(const BuildSpec& spec, const Strings& arguments) const {
    Strings argv = concatenated({{"make"}, variables(spec)});
    for (size_t i = 0; i < spec.goals.size(); ++i) {
      const std::string& goal = spec.goals[i];
      if (contains(goal, "=") || has({"-C", "-f"}, goal) || (i > 0 && has({"-C", "-f"}, spec.goals[i - 1])))
        argv.push_back(goal);
    }
    return concatenated({argv, arguments});
  }
};

class Autotools : public Make {
 public:
  Autotools() : Make(Strings{"configure_args", "goals"}) {}

  Findings check_tools(const fs::path& source) const override {
    Findings findings = Make::check_tools(source);
    if (!is_file(source / "configure")) append(findings, require_program("autoreconf", "autoconf automake libtool"));
    return findings;
  }

  // What the user's own configuring wrote is written again. What autoreconf wrote must keep its times.
  Strings doubtful_files(const SourceTree& tree) const override {
    Strings names = tree.possible_products();
    std::erase_if(names, [&](const std::string& name) {
      return !is_source_or_header(name) && (name.ends_with("configure") || !is_file(tree.base / (name + ".in")));
    });
    return names;
  }

  // Only a configuration in the source itself is the one that a plain `make` builds.
  Strings arguments_of_own_build(const fs::path& source) const override {
    const Strings quoted = shell_split(between(read_if_exists(source / "config.status"), "\nac_cs_config=", "\n"));
    Strings arguments = quoted.empty() ? Strings{} : shell_split(quoted[0]);
    std::erase_if(arguments,
                  [](const std::string& each) { return !mentions(each, "^--(enable|disable|with|without)-"); });
    return arguments;
  }

  bool configures_alike_anywhere() const override { return true; }

  void configure(const BuildSite& site) const override {
    const BuildSpec& spec = site.spec;
    if (!is_file(site.directory / "configure")) generate(site);
    Strings argv = is_program(site.directory / "configure") ? Strings{"./configure"} : Strings{"sh", "./configure"};
    if (!spec.install_prefix.empty()) argv.push_back("--prefix=" + spec.install_prefix.string());
    site.require("configure", concatenated({argv, spec.configure_args, assignments(spec)}));
  }

  std::string command_by_hand(const BuildSpec& spec) const override {
    const std::string script = generating_script_in(spec.source);
    return fmt::format("{{ [ -f configure ] || {}autoreconf -i; }} && {} && {}",
                       script.empty() ? "" : "NOCONFIGURE=1 " + script + " || ",
                       shell_join(concatenated({{"./configure"}, spec.configure_args, assignments(spec)})),
                       Make::command_by_hand(spec));
  }

  void build(const BuildSite& site) const override {
    Make::build(site);
    // Automake builds test programs only on the way to running them.
    if (site.spec.code.required.has(Need::test_programs) && is_file(site.directory / "Makefile.am"))
      site.require("test-programs", make(site.spec, {"-j", std::to_string(site.jobs), "check", "TESTS="}));
  }

 protected:
  Strings variables(const BuildSpec& /*spec*/) const override { return {}; }

 private:
  static std::string generating_script_in(const fs::path& source) {
    for (const char* script : {"./autogen.sh", "./bootstrap", "./bootstrap.sh", "./buildconf"}) {
      if (is_file(source / script)) return script;
    }
    return "";
  }

  // The project's script may do more than autoreconf, such as note its version. It often needs more tools, too.
  static void generate(const BuildSite& site) {
    const std::string script = generating_script_in(site.directory);
    const Findings problems = findings_of([&] {
      if (!script.empty()) site.require("autogen", {"env", "NOCONFIGURE=1", script});
    });
    // One that ignores NOCONFIGURE may even have built the project, with none of the stage's flags.
    if (is_file(site.directory / "config.status"))
      site.runner.run("clean", {{"make", "clean"}, site.env, site.directory});
    if (problems.empty() && is_file(site.directory / "configure")) return;
    const Findings more = findings_of([&] { site.require("autoreconf", {"autoreconf", "--force", "--install"}); });
    if (!more.empty()) throw Failure(problems.empty() ? more : problems);
  }
};

}  // namespace

const BuildSystem& make_system() {
  static const Make instance(Strings{"goals"});
  return instance;
}

const BuildSystem& autotools_system() {
  static const Autotools instance;
  return instance;
}

}  // namespace pgo
