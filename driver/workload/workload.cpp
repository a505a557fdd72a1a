#include "driver/workload/workload.hpp"

#include <algorithm>
#include <set>

#include "driver/util/hash.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/corpus.hpp"
#include "driver/workload/score.hpp"

namespace pgo {
namespace {

constexpr double longest_wait = 1e7;

bool is_shell_option(const std::string& program, const std::string& option) {
  return program.ends_with("sh") && option.starts_with('-') && option.ends_with('c');
}

// So that an ambiguous $PGO_BINARY is refused as early as an ambiguous ${binary}.
void note_binary_variable(const Fields& fields, const Templates& command) {
  constexpr std::string_view name = "PGO_BINARY";
  for (const auto& word : command) {
    const std::string text = word.expand() + " ";
    for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
      if (text[at + name.size()] != '_') fields.uses().binaries.emplace_back(Placeholder{}, word.where);
    }
  }
}

Templates read_arguments(const Fields& fields, std::string_view key) {
  if (fields.raw(key).is_string()) {
    fields.complain(key, "must be a list of arguments, not one string",
                    R"(Write ["program", "argument"]; for shell text, use "shell" or ["sh", "-c", "text"].)");
    return {};
  }
  Templates arguments = fields.patterns(key, Allow::subject);
  if (fields.raw(key).is_array() && fields.raw(key).items().empty())
    fields.complain(key, "is empty", "Name a program.");
  note_binary_variable(fields, arguments);
  return arguments;
}

void require_one_form(const Fields& fields, const Strings& forms) {
  if (std::ranges::count_if(forms, [&](const auto& form) { return fields.has(form); }) == 1) return;
  fields.complain("", fmt::format("needs exactly one of: {}", join(forms, ", ")),
                  R"(For example, "run": ["${binary}", "input"].)");
}

Case read_common_keys(const Fields& fields) {
  Case result;
  result.where = fields.where();
  result.run = read_arguments(fields, "run");
  if (const auto text = fields.literal("shell")) {
    const Location where = fields.where("shell");
    result.run = {Template{{"/bin/sh"}, where}, Template{{"-c"}, where}, Template{{*text}, where}};
    note_binary_variable(fields, result.run);
    if (contains(*text, "${binary")) {
      fields.complain("shell", "nothing is substituted into shell text", "Write \"$PGO_BINARY\" for ${binary}.");
    }
  }
  result.cwd =
      fields.pattern("cwd", Allow::subject).value_or(Template{{"."}, fields.where(), fields.where().directory()});
  fields.pattern_map("env", Allow::subject, result.env);
  result.input = fields.pattern("stdin", Allow::subject);
  result.timeout = fields.number("timeout", 0.001, longest_wait);
  result.grace = fields.number("grace", 0, longest_wait).value_or(60);
  result.exit_codes = fields.integers("exit_codes", 0, 255);
  if (result.exit_codes.empty()) result.exit_codes = {0};
  result.outputs = fields.patterns("outputs", Allow::subject);
  result.inputs = fields.patterns("inputs", Allow::subject);
  return result;
}

Server read_server(const Fields& fields) {
  Server server;
  fields.require("client", "Give the command that puts load on the server.");
  server.client = read_arguments(fields, "client");

  const Fields ready = fields.object("ready", "ready");
  server.ready_log = ready.literal("log");
  if (const auto port = ready.integer("port", 1, 65535)) server.ready_port = static_cast<int>(*port);
  server.ready_timeout = ready.number("timeout", 0.001, longest_wait).value_or(server.ready_timeout);
  if (!ready.has("log") && !ready.has("port")) {
    fields.complain("ready", "must say how to tell that the server is ready",
                    R"(Write { "log": "listening" } or { "port": 8080 }.)");
  }
  check_pattern(ready, "log", server.ready_log.value_or(""));

  const std::map<std::string, int> signals{{"TERM", SIGTERM}, {"INT", SIGINT},   {"KILL", SIGKILL}, {"HUP", SIGHUP},
                                           {"QUIT", SIGQUIT}, {"USR1", SIGUSR1}, {"USR2", SIGUSR2}};
  Strings names;
  for (const auto& [name, number] : signals) append(names, {name, "SIG" + name});
  server.stop_signal = signals.at(replace_all(fields.choice("stop", names).value_or("TERM"), "SIG", ""));
  return server;
}

void read_shared_replay_keys(const Fields& fields, Replay& replay) {
  replay.limit = fields.integer("limit", 1, 1'000'000).value_or(0);
  replay.files = fields.choice("files", {"all", "even", "odd"}).value_or("all");
  replay.command = read_arguments(fields, "command");
  replay.tool = fields.text(replay.links ? "linker" : "compiler").value_or("");
  if (replay.command.empty())
    fields.uses().binaries.emplace_back(Placeholder{.target = replay.tool}, fields.where());
  else if (!replay.tool.empty())
    fields.complain("command", "excludes \"compiler\" and \"linker\"", "Name the target in it, as ${binary:TARGET}.");
}

Replay read_replay(const Fields& fields) {
  Replay replay;
  fields.require("source", "Name the CMake project whose commands are replayed.");
  replay.source = read_source(fields, Allow::stages);
  fields.pattern_map("defines", Allow::stages, replay.defines);
  replay.caches = fields.patterns("caches", Allow::stages);
  replay.targets = fields.texts("targets");
  replay.links = fields.has("linker");
  if (fields.has("compiler") && replay.links) fields.complain("linker", "excludes \"compiler\"", "Use two cases.");
  read_shared_replay_keys(fields, replay);
  return replay;
}

Replay read_database_replay(const Fields& owner) {
  Replay replay;
  replay.wants_database = true;
  if (owner.raw("compile_commands").is_string()) {
    replay.source = owner.pattern("compile_commands", Allow::stages).value_or(Template{});
    owner.uses().binaries.emplace_back(Placeholder{}, owner.where("compile_commands"));
    return replay;
  }
  const Fields fields = owner.object("compile_commands", "compile_commands");
  // "source" is the key of ninja_commands, so that one can be turned into the other.
  if (fields.has("file") == fields.has("source"))
    fields.complain("", "must name one compile database", R"(Write "file": "build/compile_commands.json".)");
  replay.source = fields.pattern(fields.has("file") ? "file" : "source", Allow::stages).value_or(Template{});
  read_shared_replay_keys(fields, replay);
  return replay;
}

// By default, scripts and servers are not repeated, since they may have side effects. A single run of the program under
// test that declares no output is safe.
bool is_safe_to_repeat(const Case& each) {
  if (each.replay || each.ctest || each.repeat > 1) return true;
  if (each.server || !each.outputs.empty()) return false;
  Strings words = each.words({});
  if (words.size() > 2 && is_shell_option(words[0], words[1])) words.erase(words.begin(), words.begin() + 2);
  const bool is_one_command =
      std::ranges::none_of(words, [](const auto& word) { return word == ";" || word == "&" || word == "|"; });
  return !words.empty() && (words[0].starts_with("${binary") || contains(words[0], "PGO_BINARY")) && is_one_command &&
         std::ranges::search_n(words, 2, std::string(">")).empty();
}

Case read_case(const Fields& fields) {
  require_one_form(fields, {"run", "shell", "serve", "ctest", "tests", "ninja_commands", "compile_commands"});
  Case result = read_common_keys(fields);
  result.name = fields.text("name").value_or("");
  result.repeat = fields.integer("repeat", 1, 100'000).value_or(1);
  result.weight = fields.integer("weight", 1, 1'000'000).value_or(1);
  result.parallel = fields.boolean("parallel").value_or(fields.has("ninja_commands") || fields.has("compile_commands"));
  if (fields.has("serve")) {
    result.run = read_arguments(fields, "serve");
    result.server = read_server(fields);
    if (!fields.has("grace")) result.grace = 10;
    if (result.parallel) fields.complain("parallel", "servers run one at a time", "Remove the key.");
  }
  for (const char* key : {"ready", "client", "stop"}) {
    if (fields.has(key) && !result.server)
      fields.complain(key, "belongs to a server", "Add \"serve\", or remove the key.");
  }
  if (fields.boolean("tests") == false) fields.complain("tests", "can only be true", "Remove the case.");
  if (fields.has("tests")) result.ctest.emplace();
  if (fields.has("ctest")) {
    const Fields ctest = fields.object("ctest", "ctest");
    result.ctest = {ctest.text("match").value_or(""), ctest.text("exclude").value_or(""),
                    ctest.text("label").value_or("")};
  }
  if (fields.has("ninja_commands")) result.replay = read_replay(fields.object("ninja_commands", "ninja_commands"));
  if (fields.has("compile_commands")) result.replay = read_database_replay(fields);
  result.repeatable = fields.boolean("repeatable").value_or(is_safe_to_repeat(result));
  return result;
}

// Whether the param that the key names has a value; nothing without the key.
std::optional<bool> has_value(const Fields& fields, const char* key) {
  const auto param = fields.literal(key);
  if (!param) return std::nullopt;
  if (!fields.recipe().params().contains(*param)) {
    fields.complain(key, fmt::format("there is no param {}", *param), "Name a param, without \"${}\".");
  }
  return !fields.recipe().param_text(*param).value_or("").empty();
}

bool is_switched_on(const Fields& fields) {
  const bool is_wanted = has_value(fields, "when").value_or(true);
  return !has_value(fields, "unless").value_or(false) && is_wanted;
}

}  // namespace

fs::path Replay::database(const Resolver& resolver) const {
  const fs::path path = source.path(resolver);
  if (!is_folder(path)) return wants_database || is_file(path) ? path : fs::path();
  const fs::path inside = path / "compile_commands.json";
  return wants_database || (is_file(inside) && !is_file(path / "CMakeLists.txt")) ? inside : fs::path();
}

Strings Case::words(const Resolver& resolver) const {
  Strings all = expand_all(run, resolver);
  if (server) append(all, expand_all(server->client, resolver));
  if (replay) append(all, expand_all(replay->command, resolver));
  Strings result;
  for (size_t i = 0; i < all.size(); ++i) {
    if (i >= 2 && is_shell_option(all[i - 2], all[i - 1]))
      append(result, shell_split(all[i]));
    else
      result.push_back(all[i]);
  }
  return result;
}

std::string Case::describe() const {
  const auto line = [](const Templates& command) {
    Strings parts = expand_all(command);
    if (parts.size() == 3 && parts[0] == "/bin/sh" && parts[1] == "-c") return parts[2];
    for (size_t i = 0; i < parts.size(); ++i) {
      if (command[i].placeholders().empty()) parts[i] = shell_quote(parts[i]);
    }
    return join(parts, " ");
  };
  if (server) return fmt::format("serve {}, for the client {}", line(run), line(server->client));
  if (ctest)
    return ctest->match.empty() ? "the project's tests (ctest, meson test or make check)"
                                : "ctest -R " + shell_quote(ctest->match);
  if (!replay) return line(run);
  return fmt::format("replay {} {}{} commands of {} in {}",
                     replay->limit > 0 ? fmt::format("up to {}", replay->limit) : "the",
                     replay->files == "all" ? "" : replay->files + "-numbered ", replay->links ? "link" : "compile",
                     replay->targets.empty() ? "all targets" : join(replay->targets, ", "), replay->source.expand());
}

Requirements Workload::requirements(const std::string& asker) const {
  Requirements required{.workloads = {{asker, this}}};
  if (has_ctest()) required.needs[Need::test_programs] = asker;
  return required;
}

Strings Workload::tools() const {
  if (std::ranges::none_of(cases, [](const Case& each) { return each.replay.has_value(); })) return {};
  return {parts::cc, parts::cxx};
}

bool Workload::has_server() const {
  return std::ranges::any_of(cases, [](const Case& each) { return each.server.has_value(); });
}

bool Workload::has_ctest() const {
  return std::ranges::any_of(cases, [](const Case& each) { return each.ctest.has_value(); });
}

Strings describe_cases(const Workload& workload) {
  Strings lines;
  for (const auto& each : workload.cases) {
    std::string& line = lines.emplace_back(fmt::format("{}: {}", each.name, each.describe()));
    for (const auto& [name, value] : expand_environment(each.env, {})) {
      if (value) line += fmt::format(" (env {}={})", name, *value);
    }
    if (each.repeat > 1) line += fmt::format(" ({} times)", each.repeat);
    if (each.weight > 1) line += fmt::format(" (weight {})", each.weight);
  }
  return lines;
}

Case read_command(const Fields& fields) {
  require_one_form(fields, {"run", "shell"});
  Case result = read_common_keys(fields);
  result.name = result.describe();
  if (contains(result.name, "${each}"))
    fields.complain("", "${each} has a meaning only in a workload", "Use a loop in \"shell\".");
  return result;
}

Workload read_workload(const Fields& stage, const std::string& name) {
  Recipe& recipe = stage.recipe();
  Uses unused;
  const auto checked = recipe.fields(unused).map("workloads").objects(name, "case");
  const auto used = recipe.fields(stage.uses()).map("workloads").objects(name, "case");
  Workload workload{name, {}};
  std::set<std::string> names;
  const auto earlier_references = std::ssize(stage.uses().stages);
  for (size_t i = 0; i < used.size(); ++i) {
    // A case that is switched off is still checked, but adds no dependency.
    if (!is_switched_on(checked[i])) {
      read_case(checked[i]);
      checked[i].raw("each");
      continue;
    }
    for (auto& each : cases_for_each_file(read_case(used[i]), used[i])) {
      if (each.name.empty()) each.name = used.size() == 1 ? name : fmt::format("{}[{}]", name, i);
      // Each case gets a verdict and a weight by its name.
      if (!names.insert(each.name).second) each.name += fmt::format(" ({}[{}])", name, i);
      workload.cases.push_back(std::move(each));
    }
  }
  workload.identity = hash_text(join(describe_cases(workload), "\n")).substr(0, 16);
  workload.references.assign(stage.uses().stages.begin() + earlier_references, stage.uses().stages.end());
  return workload;
}

Workload read_stage_workload(const Fields& stage) {
  if (!stage.require("workload", "Name one of the recipe's workloads.")) return {};
  const std::string name = stage.text("workload").value_or("");
  Workload workload = read_workload(stage, name);
  if (!workload.cases.empty()) return workload;
  const Strings known = stage.recipe().fields(stage.uses()).map("workloads").keys();
  if (has(known, name))
    stage.complain("workload", fmt::format("the workload \"{}\" has no case to run", name),
                   "Give it one, or set the param in its \"when\".");
  else
    stage.complain("workload", fmt::format("there is no workload \"{}\"", name), suggest(name, known));
  return workload;
}

}  // namespace pgo
