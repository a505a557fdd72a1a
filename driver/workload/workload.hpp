// A workload as the recipe wrote it.
#pragma once

#include <csignal>

#include "driver/model/requirements.hpp"
#include "driver/recipe/project.hpp"

namespace pgo {

struct Server {
  Templates client;
  std::optional<std::string> ready_log;
  std::optional<int> ready_port;
  double ready_timeout = 60;
  int stop_signal = SIGTERM;
};

struct Ctest {
  std::string match;
  std::string exclude;
  std::string label;
};

// The binary under test is a compiler or a linker, and runs another project's commands.
struct Replay {
  Template source;
  TemplateMap defines;
  Templates caches;
  Strings targets;
  size_t limit = 0;           // 0 for all
  std::string files = "all";  // "all", "even" or "odd"
  std::string tool;           // the target under test
  // It takes the compiler's place, for a target that is only a part of a compiler.
  Templates command;
  bool links = false;
  bool wants_database = false;

  // The compile database to replay; empty if the source is a CMake project.
  fs::path database(const Resolver& resolver = {}) const;
};

struct Case {
  Location where;
  std::string name;
  Templates run;  // for a server, the server
  std::optional<Server> server;
  std::optional<Ctest> ctest;
  std::optional<Replay> replay;

  Template cwd;
  TemplateMap env;
  std::optional<Template> input;
  std::optional<double> timeout;
  double grace = 0;  // for what still runs at the end
  uint64_t repeat = 1;
  uint64_t weight = 1;
  bool parallel = false;
  bool is_of_a_corpus = false;
  bool is_held_back = false;  // for the benchmark, if the recipe gives that no work of its own
  bool repeatable = false;    // sampling may run it more often than the recipe says
  std::vector<int> exit_codes;
  Templates outputs;
  Templates inputs;

  // The words of its commands, with shell text split up.
  Strings words(const Resolver& resolver) const;
  std::string describe() const;
};

struct Workload {
  std::string name;
  std::vector<Case> cases;
  // The stages that its placeholders name.
  std::vector<Reference> references = {};
  // Of the cases as the recipe has them. It stays when a stage adds some, or leaves some out.
  std::string identity = {};
  // A server's client mostly prints figures of its own, so what such a case writes counts only on request.
  bool compares_servers = false;

  // What the stage `asker`, which runs it, needs of the tree and of the toolchain.
  Requirements requirements(const std::string& asker) const;
  Strings tools() const;
  bool has_server() const;
  bool has_ctest() const;
};

// A line for each case, for `plan`.
Strings describe_cases(const Workload& workload);

// The keys that the `command` stage shares with a case.
Case read_command(const Fields& fields);
// Empty if the recipe has no such workload, or "when" switches all its cases off.
Workload read_workload(const Fields& stage, const std::string& name);
// The workload that a stage's "workload" key names. Complains if there is none.
Workload read_stage_workload(const Fields& stage);

}  // namespace pgo
