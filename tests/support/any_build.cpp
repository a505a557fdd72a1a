#include "tests/support/any_build.hpp"

namespace pgo {

void AnyBuild::write_project(const std::string& system, const std::string& compiler) const {
  shell(
      fmt::format("rm *.c *.h CMakeLists.txt && cp -r {0}/tests/projects/any-build/common project && "
                  "cp -r {0}/tests/projects/any-build/{1}/. project",
                  SOURCE_ROOT, system));
  write("sdk/sdk.h", "#define SDK \"sdk1\"\n");
  if (system == "autotools") shell("cd project && autoreconf -i 2>&1 && rm -r autom4te.cache");
  Json recipe = json(R"({"version": 1, "extends": "pgo",
    "project": {"source": "project", "targets": ["app"], "defines": {"option": "option1", "sdk": "${recipe_dir}/sdk"}},
    "workloads": {"train": {"run": ["${binary}", "20000"]}},
    "stages": {"baseline": null, "benchmark": null}})");
  recipe.member("project").set("system", system);
  if (system == "script")
    recipe.member("project").set("commands", json(R"({"build": "sh build.sh", "install": "sh install.sh"})"));
  if (compiler == "gcc") recipe.set("toolchain", "gcc");
  write("recipe.json", recipe.dump(1));
}

std::string AnyBuild::installed_output(const fs::path& work) const {
  return shell(fmt::format("cd {}/install && bin/app 9 && grep -r . share | sort", work.string()));
}

std::string AnyBuild::git(const std::string& arguments) const {
  return shell("git -C project -c user.name=test -c user.email=test@localhost " + arguments);
}

}  // namespace pgo
