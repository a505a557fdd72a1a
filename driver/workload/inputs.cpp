#include "driver/workload/inputs.hpp"

#include "driver/model/observations.hpp"
#include "driver/project/project_model.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/compile_database.hpp"

namespace pgo {
namespace {

constexpr size_t largest_script = size_t{1} << 18U;

// What shapes a case's profile. A change to this text makes every stored profile a miss.
Json settings_of(const Case& each, const Resolver& resolver) {
  Json json = Json::object({{"run", expand_all(each.run, resolver)},
                            {"name", each.name},
                            {"cwd", each.cwd.path(resolver)},
                            {"stdin", each.input ? each.input->expand(resolver) : ""},
                            {"outputs", expand_all(each.outputs, resolver)},
                            {"repeat", each.repeat},
                            {"weight", each.weight},
                            {"parallel", each.parallel},
                            {"repeatable", each.repeatable},
                            {"grace", each.grace}});
  for (const int code : each.exit_codes) json.member("exit_codes").push(code);
  for (const auto& [name, value] : expand_environment(each.env, resolver)) json.set("env " + name, value);
  if (each.server) {
    json.set("client", expand_all(each.server->client, resolver));
    json.set("stop", each.server->stop_signal);
  }
  if (each.ctest) json.set("ctest", Strings{each.ctest->match, each.ctest->exclude, each.ctest->label});
  if (each.replay) {
    json.set("replay",
             concatenated({{each.describe(), each.replay->tool}, expand_all(each.replay->command, resolver)}));
    for (const auto& [name, value] : expand_environment(each.replay->defines, resolver))
      json.set("define " + name, value.value_or(""));
  }
  return json;
}

// What can fail a case, and does not shape its profile.
Json limits_of(const Case& each) {
  const Server server = each.server.value_or(Server{});
  return std::vector<Json>{each.timeout, server.ready_log, server.ready_port, server.ready_timeout};
}

// Each word of the commands that may be a path, with the variables that the driver sets filled in.
Strings possible_paths(const Case& each, const Resolver& resolver) {
  const std::map<std::string, std::string> variables{{"PGO_RECIPE_DIR", each.where.directory()},
                                                     {"PGO_SOURCE", resolver({Placeholder::Kind::source})}};
  Strings paths;
  std::string previous;
  for (std::string word : each.words(resolver)) {
    if (std::exchange(previous, word) == ">") continue;
    for (const auto& [name, value] : variables)
      word = replace_all(replace_all(word, fmt::format("${{{}}}", name), value), fmt::format("${}", name), value);
    append(paths, {expand_home(word), expand_home(word.substr(word.find('=') + 1))});
  }
  return paths;
}

// A word such as "build" or "." may name a directory by chance, and then its files are no input.
bool may_be_corpus(const fs::path& directory, const fs::path& cwd, const Resolver& resolver) {
  const fs::path work_dir = resolver({Placeholder::Kind::work_dir});
  return !watchable({directory}).empty() && !is_within(cwd, directory) && !is_within(work_dir, directory) &&
         !is_within(directory, work_dir) && !is_within(resolver({Placeholder::Kind::source}), directory) &&
         !is_file(directory / "CMakeCache.txt");
}

// The files that the commands name one by one, or by a pattern with a dot in it.
std::set<fs::path> named_files(const Case& each, const Resolver& resolver) {
  const fs::path cwd = each.cwd.path(resolver);
  std::set<fs::path> files;
  for (const auto& text : possible_paths(each, resolver)) {
    if (is_file(cwd / text)) files.insert(resolve(cwd, text));
    if (!contains(text, "*") || !contains(text, ".") || contains(text, "**")) continue;
    for (const auto& match : glob_files(cwd, text, [](const fs::path&) { return true; })) files.insert(match);
  }
  if (each.input) files.insert(each.input->path(resolver));
  for (const auto& pattern : each.inputs) {
    for (const auto& file : glob_files(pattern.base, pattern.expand(resolver), holds_no_inputs)) files.insert(file);
  }
  for (const auto& output : each.outputs) files.erase(resolve(cwd, output.expand(resolver)));
  if (each.replay) {
    for (const auto& cache : each.replay->caches) files.insert(cache.path(resolver));
  }
  return files;
}

// The files below the directories that the commands name, and those that a pattern such as corpus/* matches there.
std::set<fs::path> files_in_named_directories(const Case& each, const Resolver& resolver) {
  const fs::path cwd = each.cwd.path(resolver);
  std::set<fs::path> files;
  for (const auto& text : possible_paths(each, resolver)) {
    const size_t wildcard = text.find_first_of("*?[");
    const std::string fixed = wildcard == std::string::npos ? text : text.substr(0, text.rfind('/', wildcard) + 1);
    // A pattern such as "in?" is narrow enough to follow. A bare "*" would match any file that appears there later.
    const bool is_narrow = fixed.empty() && wildcard != std::string::npos && wildcard > 0;
    if (!is_narrow && (fixed.empty() || !may_be_corpus(resolve(cwd, fixed), cwd, resolver))) continue;
    for (const auto& file : glob_files(cwd, text, holds_no_inputs)) files.insert(file);
  }
  for (const auto& output : each.outputs) {
    for (const auto& file : glob_files(cwd, output.expand(resolver), holds_no_inputs)) files.erase(file);
  }
  return files;
}

// A param that no placeholder uses can only be meant for the environment. Any other counts where a command or a
// script names its variable.
std::map<std::string, std::string> params_read(const WorkloadParams& params, std::string text,
                                               const std::set<fs::path>& files) {
  for (const auto& file : files) {
    if (!is_file(file) || fs::file_size(file) > largest_script) continue;
    if (const std::string script = read_file(file); contains(script, "PGO_PARAM_")) text += script;
  }
  std::map<std::string, std::string> values;
  for (const auto& [name, param] : params) {
    if (param.value && (!param.used_in_placeholder || contains(text, "PGO_PARAM_" + name))) values[name] = *param.value;
  }
  return values;
}

// These inputs are local: like a replayed project's sources, a change to them keeps a stored profile valid.
void declare_database(const fs::path& database, Inputs& inputs) {
  inputs.file(database, Scope::local);
  Paths sources;
  // If it cannot be read, the checks say so.
  succeeds([&] {
    for (const auto& step : read_compile_database(database))
      sources.push_back(resolve(step.directory, step.arguments.back()));
  });
  inputs.file_group("sources in " + database.string(), sources);
  inputs.watch(database.parent_path());
}

Paths sources_below(const fs::path& directory) {
  static const Strings endings{".td", ".in", ".cmake"};
  Paths files = files_below(directory, holds_no_inputs);
  std::erase_if(files, [](const fs::path& file) {
    return !is_c_family_source(file) && !is_header(file) && !has(endings, file.extension().string()) &&
           file.filename() != "CMakeLists.txt";
  });
  return files;
}

}  // namespace

void declare_workload(const BoundWorkload& bound, const Tree* subject, Inputs& inputs) {
  const Resolver resolver = bound.resolver(subject, "${scratch}");
  const std::string label = "workload " + bound.workload.name;
  std::string settings;
  std::set<fs::path> named;
  std::set<fs::path> replayed;
  for (const auto& each : bound.workload.cases) {
    settings += settings_of(each, resolver).dump();
    inputs.setting(label, limits_of(each), Scope::local);
    named.merge(named_files(each, resolver));
    for (const auto& file : files_in_named_directories(each, resolver)) inputs.file(file);
    if (!contains(each.cwd.expand(resolver), "${")) inputs.directory(each.cwd.path(resolver));
    if (!each.replay || contains(each.replay->source.expand(resolver), "${")) continue;
    if (const fs::path database = each.replay->database(resolver); !database.empty())
      declare_database(database, inputs);
    else
      replayed.insert(each.replay->source.path(resolver));
  }
  inputs.setting(label, settings);
  inputs.watch(resolver({Placeholder::Kind::source}));
  if (subject != nullptr) inputs.watch_copy(subject->origin.source_copy);
  for (const auto& file : named) {
    const bool is_the_subjects = subject != nullptr && is_within(file, subject->directory);
    if (is_the_subjects && !inputs.watches_trees()) continue;
    // Compiled programs differ between machines, so they stay out of the profile store's key.
    inputs.file(file, is_compiled_program(file) ? Scope::local : Scope::portable);
  }
  for (const auto& [name, value] : params_read(bound.params, settings, named)) inputs.setting("param " + name, value);
  for (const auto& source : replayed) {
    inputs.project(source);
    // These are local inputs, so an edit to the replayed project keeps a stored profile valid.
    inputs.file_list("sources in " + source.string(), [source] { return sources_below(source); });
  }
}

}  // namespace pgo
