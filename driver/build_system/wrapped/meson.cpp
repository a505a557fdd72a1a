// Meson. It builds outside the source, and its projects are copied all the same, as some write there.
#include "driver/build_system/wrapped/wrapped_system.hpp"
#include "driver/util/pattern.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

bool has_optimized_default(const fs::path& source) {
  const std::string text = read_file(source / "meson.build");
  return std::ranges::any_of(split_lines(text), [](std::string_view line) {
    static const Pattern option(R"('(buildtype|optimization)('\s*:\s*'|\s*=\s*)(debugoptimized|minsize|[123s])')");
    return option.is_in(line.substr(0, line.find('#')));
  });
}

Strings options_of(const BuildSpec& spec) {
  const auto sets = [&](const char* option) {
    return spec.defines.contains(option) ||
           mentions(join(spec.configure_args, " "), fmt::format("(^| )(-D ?|--){}[= ]", option));
  };
  Strings options;
  if (!sets("buildtype") && !sets("optimization") && !has_optimized_default(spec.source))
    options.emplace_back("--buildtype=release");
  if (!sets("prefix") && !spec.install_prefix.empty()) options.push_back("--prefix=" + spec.install_prefix.string());
  for (const auto& [name, value] : spec.defines) options.push_back(fmt::format("-D{}={}", name, value));
  return concatenated({options, spec.configure_args});
}

class Meson : public WrappedSystem {
 public:
  Meson() : WrappedSystem({.keys = {"configure_args", "goals"}, .copy_name = "source"}) {}

  Findings check_tools(const fs::path& /*source*/) const override { return require_program("meson", "meson"); }

  // Of several build directories, none says which is meant. Meson's own options are left to the driver.
  Strings arguments_of_own_build(const fs::path& source) const override {
    const Paths records = glob_files(source, "*/meson-private/cmd_line.txt");
    if (records.size() != 1) return {};
    const std::string declared =
        read_if_exists(source / "meson_options.txt") + read_if_exists(source / "meson.options");
    const std::string record = read_file(records[0]);
    Strings arguments;
    for (const auto line : split_lines(between(record, "[options]", "\n["))) {
      const std::string_view name = between(line, "", " = ");
      if (contains(line, " = ") && contains(declared, fmt::format("'{}'", name)))
        arguments.push_back(fmt::format("-D{}={}", name, line.substr(name.size() + 3)));
    }
    return arguments;
  }

  void configure(const BuildSite& site) const override {
    // The arguments may name files of the source.
    const BuildSite in_source{site.spec, site.spec.source, site.env, site.runner};
    in_source.require("configure", concatenated({{"meson", "setup", site.directory}, options_of(site.spec)}));
  }

  std::string command_by_hand(const BuildSpec& spec) const override {
    return shell_join(concatenated({{"meson", "setup", "build"}, options_of(spec)})) + " && " +
           shell_join(concatenated({{"ninja", "-C", "build"}, spec.goals}));
  }

  void build(const BuildSite& site) const override {
    Strings argv{"ninja", "-j", std::to_string(site.jobs)};
    append(argv, site.spec.goals.empty() ? Strings{"all"} : site.spec.goals);
    if (site.spec.code.required.has(Need::test_programs)) argv.emplace_back("meson-test-prereq");
    site.require("build", argv);
  }

  bool build_tests(const Tree& tree, Runner& runner) const override {
    if (tree.origin.tests.command.empty()) return false;
    runner.inspect("build-tests", {{"ninja", "-k", "0", "-j", std::to_string(runner.jobs()), "meson-test-prereq"},
                                   {tree.origin.environment.begin(), tree.origin.environment.end()},
                                   tree.origin.build_directory});
    return true;
  }

  Commands commands_of(const BuildSite& site) const override {
    const auto lists_any = [&](const char* file) {
      return !load_json(site.directory / "meson-info" / file).items().empty();
    };
    Commands commands;
    if (lists_any("intro-installed.json")) commands.install = {"meson", "install"};
    // With goals, some of what is installed may not be built yet.
    if (!commands.install.empty() && site.spec.goals.empty()) commands.install.emplace_back("--no-rebuild");
    // Instrumented programs are slower than the project's time limits expect.
    if (lists_any("intro-tests.json"))
      commands.tests = {.command = {"meson", "test", "--no-rebuild", "--print-errorlogs", "--timeout-multiplier=10"},
                        .follows_mirror = false};
    return commands;
  }
};

}  // namespace

const BuildSystem& meson_system() {
  static const Meson instance;
  return instance;
}

}  // namespace pgo
