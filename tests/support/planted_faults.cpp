#include "tests/support/planted_faults.hpp"

#include "driver/recipe/document.hpp"

namespace pgo {

void PlantedFault::plant(std::string_view fault, int parts, int place) const {
  std::string declarations;
  std::string calls;
  for (int i = 0; i < parts; ++i) {
    const std::string own = fmt::format(
        "__attribute__((noinline)) unsigned part{0}(unsigned x) {{ return x % 3 ? x * {0} + 1 : x / 2; }}\n", i);
    write(fmt::format("parts/part{}.c", i), i == place ? std::string(fault) + own : own);
    declarations += fmt::format("unsigned part{}(unsigned);\n", i);
    calls += fmt::format("x += part{}(x + i);", i);
  }
  write("parts/main.c", fmt::format(R"(#include <stdio.h>
#include <stdlib.h>
#include <string.h>
{}int broken(void);
int main(int argc, char** argv) {{
  unsigned x = argc;
  int wrong = 0;
  for (int i = 0; i < 20000; i++) {{ {} }}
  for (volatile int i = 0; i < 20000; i++) wrong = broken();
  if (wrong && !strcmp(argv[1], "check")) abort();
  printf("%u %d\n", x, wrong);
}}
)",
                                    declarations, calls));
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(planted C)\nfile(GLOB parts parts/*.c)\nadd_executable(app "
        "${parts})\n");
}

void PlantedFault::checked_recipe(const std::string& builtin, const std::string& stage,
                                  const std::string& changes) const {
  Json all = json(R"({"project": {"untrained": "small"}, "workloads": {"test": {"run": ["${binary}", "check"]}},
                      "stages": {"check": {"kind": "test", "workload": "test"}}})");
  all.member("stages").member("check").set("of", stage);
  apply_patch(all, json(changes));
  lean_recipe(builtin, all.dump());
}

Outcome PlantedFault::run_with(const Json& cure) const {
  EXPECT_TRUE(cure.is_object());
  Json cured = cure;
  cured.set("version", 1);
  cured.set("extends", "recipe.json");
  write("cured.json", cured.dump());
  Strings arguments = run_arguments();
  arguments.at(1) = "cured.json";
  return driver(arguments);
}

int PlantedFault::repeat() const {
  shell("rm -rf 'a copy' work/shared/trials && cp -a work/shared/reproducer 'a copy'");
  return execute({path("a copy/repeat.sh")}).status;
}

Finding PlantedFault::error_of(const Outcome& outcome) {
  const Findings findings = outcome.findings();
  const auto error = std::ranges::find(findings, Severity::error, &Finding::severity);
  return error == findings.end() ? Finding{} : *error;
}

}  // namespace pgo
