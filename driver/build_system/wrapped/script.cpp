// Any other way to build, such as SCons, setup.py or a build.sh: the recipe gives the commands.
#include "driver/build_system/wrapped/wrapped_system.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

class Script : public WrappedSystem {
 public:
  Script() : WrappedSystem({.keys = {"commands"}, .copy_name = "build"}) {}

  Strings doubtful_files(const SourceTree& tree) const override { return tree.possible_products(); }

  void prepare(BuildSite& site) const override {
    overlay(site.env, {site.spec.defines.begin(), site.spec.defines.end()});
    site.env["PREFIX"] = site.spec.install_prefix.empty() ? "/usr/local" : site.spec.install_prefix;
    site.env["JOBS"] = std::to_string(site.jobs);
    // SCons drops PATH, so the wrapper goes by its own path wherever a shell would not split that.
    const std::string bin = site.spec.code.directory / "bin";
    for (const auto& [variable, usual] : {std::pair{"CC", "cc"}, {"CXX", "c++"}})
      site.env[variable] = (contains(bin, " ") ? "" : bin + "/") + site.env[variable].value_or(usual);
  }

  void configure(const BuildSite& site) const override {
    if (const Strings command = shell(site, "configure"); !command.empty()) site.require("configure", command);
  }
  void build(const BuildSite& site) const override { site.require("build", shell(site, "build")); }
  std::string command_by_hand(const BuildSpec& spec) const override {
    std::string text;
    for (const auto& [name, value] : spec.defines)
      text += fmt::format("export {}; ", shell_quote(fmt::format("{}={}", name, value)));
    // Each step has a shell of its own, so a cd in one does not reach the next.
    if (!spec.commands.contains("configure")) return text + spec.commands.at("build");
    return text + shell_join({"sh", "-ec", spec.commands.at("configure")}) + " && " +
           shell_join({"sh", "-ec", spec.commands.at("build")});
  }

  Commands commands_of(const BuildSite& site) const override { return {shell(site, "install"), {shell(site, "test")}}; }

 private:
  static Strings shell(const BuildSite& site, const char* step) {
    return site.spec.commands.contains(step) ? Strings{"/bin/sh", "-ec", site.spec.commands.at(step)} : Strings{};
  }
};

}  // namespace

const BuildSystem& script_system() {
  static const Script instance;
  return instance;
}

}  // namespace pgo
