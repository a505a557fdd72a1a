#include "tests/support/driver_test.hpp"

#include "driver/util/shell.hpp"

namespace pgo {

const Json& Outcome::stage(std::string_view name) const {
  for (const auto& each : json["stages"].items()) {
    if (each["name"].text() == name) return each;
  }
  throw std::runtime_error(fmt::format("the result has no stage {}:\n{}", name, err));
}

std::string Outcome::with_status(std::string_view wanted) const {
  Strings names;
  for (const auto& each : json["stages"].items()) {
    if (each["status"].text() == wanted) names.push_back(each["name"].text());
  }
  return join(names, " ");
}

testing::AssertionResult passes(const Outcome& outcome, const std::set<std::string>& codes) {
  Findings findings = outcome.findings();
  // Which stage wins depends on the clock too.
  std::erase_if(findings, [](const Finding& each) {
    return each.is(codes::candidate_dropped) && each.severity == Severity::note;
  });
  const Strings found = codes_of(findings);
  std::set<std::string> seen(found.begin(), found.end());
  // These depend on the clock, and tiny programs have nothing to gain.
  for (const char* timed : {"short-workload", "below-speedup", "small-gain", "over-budget"}) {
    if (!codes.contains(timed)) seen.erase(timed);
  }
  if (outcome.status == 0 && outcome.json["ok"].boolean() && seen == codes) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "exit " << outcome.status << "\n" << outcome.err;
}

testing::AssertionResult stops(const Outcome& outcome, int status, std::string_view code, std::string_view text) {
  for (const auto& finding : outcome.findings()) {
    if (finding.severity != Severity::error) continue;
    const bool says_it = contains(finding.message + finding.fix + finding.command + finding.excerpt, text);
    if (outcome.status == status && finding.code == code && says_it && !finding.fix.empty() &&
        !outcome.json["ok"].boolean()) {
      return testing::AssertionSuccess();
    }
    break;
  }
  return testing::AssertionFailure() << "exit " << outcome.status << "\n" << outcome.err;
}

void DriverTest::SetUp() {
  ASSERT_TRUE(is_program(llvm_bin() / "llvm-bolt"))
      << "LLVM " << llvm_ << " with BOLT is needed: run scripts/setup test";
  fs::copy(fs::path(SOURCE_ROOT) / "tests/projects/sample", path());
  toolchain_ = std::to_string(llvm_);
}

Outcome DriverTest::execute(Strings argv, const Environment& env) const {
  const TemporaryDirectory logs;
  Command command{std::move(argv),
                  {{"GITHUB_ACTIONS", std::nullopt}, {"GITHUB_STEP_SUMMARY", std::nullopt}},
                  path(),
                  {},
                  logs.path() / "out"};
  command.env["PGO_DRIVER_REHEARSALS"] = shares_rehearsals_ ? BUILD_ROOT "/rehearsals" : "";
  command.env["PGO_DRIVER_NO_TRIALS"] = runs_trials_ ? "" : "1";
  overlay(command.env, env);
  Process process(command, logs.path() / "err");
  while (!process.exited()) Process::wait({&process}, 1);
  EXPECT_THAT(process.remaining(), IsEmpty()) << "processes were left running by " << command.to_shell();
  return {process.exit().status(), read_if_exists(command.output), read_if_exists(logs.path() / "err"),
          load_json(command.output)};
}

std::string DriverTest::shell(const std::string& text) const {
  const Outcome outcome =
      execute({"/bin/sh", "-ec", text}, {{"PATH", llvm_bin().string() + ":" + environment_value("PATH").value_or("")}});
  EXPECT_EQ(outcome.status, 0) << text << "\n" << outcome.err;
  return outcome.out;
}

Outcome DriverTest::driver(Strings arguments, const Environment& env) const {
  arguments.insert(arguments.begin(), driver_program());
  return execute(arguments, env);
}

Strings DriverTest::run_arguments(const Strings& more) const {
  Strings arguments{"run", "recipe.json", "--json", "--work-dir", "work", "--llvm", toolchain_, "-j", "2"};
  append(arguments, more);
  return arguments;
}

void DriverTest::recipe(const std::string& builtin, const std::string& changes) const {
  Json base =
      json(R"({"version": 1, "project": {"source": ".", "targets": ["app"]}, "stages": {"benchmark": {"rounds": 2}},
      "workloads": {"train": {"run": ["${binary}", "work", "50000"]}, "test": {"run": ["${binary}", "work", "70000"]}}})");
  base.set("extends", builtin);
  // Exact counts are expected, also on a machine where "auto" would sample.
  if (contains(builtin, "bolt") && !contains(builtin, "autofdo"))
    base.member("stages").member("bolt-train").set("method", "instrument");
  // Two rounds of a tiny program must not decide what is installed.
  base.member("stages").member("install").set("of", builtin.substr(builtin.rfind('-') + 1));
  write("base.json", base.dump(1));
  Json top = json(changes);
  top.set("version", 1);
  top.set("extends", "base.json");
  write("recipe.json", top.dump(1));
}

void DriverTest::lean_recipe(const std::string& builtin, const std::string& changes) const {
  recipe(builtin, changes);
  Json base = load_json(path("base.json"));
  for (const char* removed : {"benchmark", "install"}) base.member("stages").set(removed, {});
  if (contains(builtin, "pgo")) base.member("stages").set("baseline", {});
  write("base.json", base.dump(1));
}

void DriverTest::edit(const fs::path& name, std::string_view from, std::string_view to) const {
  const std::string text = read_file(path(name));
  ASSERT_THAT(text, HasSubstr(std::string(from)));
  write(name, replace_all(text, from, to));
}

fs::path DriverTest::copy_toolchain() {
  for (const char* part : {"bin", "lib"}) {
    fs::create_directories(path("llvm") / part);
    for (const auto& entry : list_directory(llvm_bin().parent_path() / part))
      fs::create_symlink(entry, path("llvm") / part / entry.filename());
  }
  toolchain_ = path("llvm");
  shares_rehearsals_ = false;
  return toolchain_;
}

void DriverTest::replace_tool(const std::string& name, std::string_view script) const {
  fs::remove(path("llvm/bin") / name);
  write_script("llvm/bin/" + name,
               fmt::format("real={}\ncase $1 in --version|-dumpversion) exec $real \"$@\";; esac\n{}",
                           (llvm_bin() / name).string(), script));
}

uint64_t DriverTest::calls(const fs::path& profile, const std::string& function) const {
  const std::string query =
      profile.extension() == ".fdata"
          ? fmt::format(R"sh(awk '$5 ~ "^{0}(/|$)" && $6 == "0" {{ n += $8 }} END {{ print n + 0 }}' {1})sh", function,
                        shell_quote(profile.string()))
          : fmt::format(R"(llvm-profdata merge --text {1} -o - | awk '$0 == "{0}" && !at {{ at = NR + 6 }} NR == at')",
                        function, shell_quote(profile.string()));
  return parse_integer<uint64_t>(trim(shell(query))).value_or(0);
}

}  // namespace pgo
