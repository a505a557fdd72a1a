#include "driver/workload/inputs.hpp"

#include "driver/formats/profile_pattern.hpp"
#include "driver/tools/cmake_project.hpp"

namespace pgo {
namespace {

using Skip = std::function<bool(const fs::path&)>;

constexpr std::string_view profile_variable = "LLVM_PROFILE_FILE";
constexpr size_t largest_script = size_t{1} << 18U;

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
  for (const auto& [name, value] : expand_environment(each.env, resolver))
    json.set("env " + name, value ? Json(*value) : Json());
  if (each.server) {
    json.set("client", expand_all(each.server->client, resolver));
    json.set("stop", each.server->stop_signal);
  }
  if (each.ctest) json.set("ctest", Strings{each.ctest->match, each.ctest->exclude, each.ctest->label});
  if (each.replay) {
    json.set("replay", Strings{each.describe(), each.replay->tool});
    for (const auto& [name, value] : expand_environment(each.replay->defines, resolver))
      json.set("define " + name, value.value_or(""));
  }
  return json;
}

// Files that the commands name, however the shell text would spell them.
Paths named_files(const Case& each, const Resolver& resolver) {
  const fs::path cwd = each.cwd.path(resolver);
  const std::map<std::string, std::string> variables{{"PGO_RECIPE_DIR", each.where.directory()},
                                                     {"PGO_SOURCE", resolver({Placeholder::Kind::source})}};
  Paths files;
  std::string previous;
  for (std::string word : each.words(resolver)) {
    if (std::exchange(previous, word) == ">") continue;
    for (const auto& [name, value] : variables)
      word = replace_all(replace_all(word, fmt::format("${{{}}}", name), value), fmt::format("${}", name), value);
    for (const std::string& text : {word, word.substr(word.find('=') + 1)}) {
      if (is_file(cwd / text)) files.push_back(resolve(cwd, text));
      if (!contains(text, "*") || !contains(text, ".") || contains(text, "**")) continue;
      const Paths matches = glob_files(cwd, text, [](const fs::path&) { return true; });
      files.insert(files.end(), matches.begin(), matches.end());
    }
  }
  return files;
}

std::set<fs::path> input_files(const Case& each, const Resolver& resolver, const Skip& skip) {
  const Paths named = named_files(each, resolver);
  std::set<fs::path> files(named.begin(), named.end());
  if (each.input) files.insert(each.input->path(resolver));
  for (const auto& pattern : each.inputs) {
    for (const auto& file : glob_files(pattern.base, pattern.expand(resolver), skip)) files.insert(file);
  }
  for (const auto& output : each.outputs) files.erase(resolve(each.cwd.path(resolver), output.expand(resolver)));
  if (each.replay) {
    for (const auto& cache : each.replay->caches) files.insert(cache.path(resolver));
  }
  return files;
}

std::string sources_hash(const fs::path& directory, FileHashes& hashes, const Skip& skip) {
  static const Strings endings{".h", ".hh", ".hpp", ".inc", ".def", ".td", ".in", ".cmake"};
  std::string all;
  for (const auto& file : files_below(directory, skip)) {
    if (cmake::is_c_family_source(file) || has(endings, file.extension().string()) ||
        file.filename() == "CMakeLists.txt") {
      all += file.string() + hashes.of(file);
    }
  }
  return hash_text(all);
}

// Only what can be known now: a placeholder stands for something that a stage has yet to make.
bool is_known(const Template& text) { return text.placeholders().empty(); }

void check_program(const Templates& command, const Case& each, Findings& findings) {
  if (command.empty() || !is_known(command[0]) || each.env.contains("PATH")) return;
  const std::string name = command[0].expand();
  if (contains(name, "/") && !fs::path(name).is_absolute() && !is_known(each.cwd)) return;
  const auto program = Command{{name}, {}, each.cwd.path()}.program();
  if (program && is_program(*program)) return;
  std::string problem =
      program ? program->lexically_normal().string() + " does not exist" : fmt::format("\"{}\" is not on PATH", name);
  if (program && is_file(*program)) problem = program->lexically_normal().string() + " is not executable";
  findings.push_back(command[0].where.complaint(
      problem, "Install the program or mend its path. The project's own program is ${binary}; a script here is ./NAME.",
      codes::missing_input));
}

void check_case(const Case& each, bool is_first, const Recipe& recipe, Findings& findings) {
  if (is_known(each.cwd) && !is_folder(each.cwd.path())) {
    findings.push_back(
        each.cwd.where.complaint(fmt::format("the directory {} does not exist", each.cwd.path().string()),
                                 "Create it, or use ${scratch}.", codes::missing_input));
    return;
  }
  check_program(each.run, each, findings);
  if (each.server) check_program(each.server->client, each, findings);
  if (each.replay && is_known(each.replay->source)) append(findings, check_source(each.replay->source, recipe));
  // A later case may read what an earlier one writes.
  if (!is_first) return;
  if (each.input && is_known(*each.input) && !fs::exists(each.input->path())) {
    findings.push_back(each.input->where.complaint(each.input->path().string() + " does not exist", "Mend the path.",
                                                   codes::missing_input));
  }
  for (const auto& pattern : each.inputs) {
    if (!is_known(pattern) || !glob_files(pattern.base, pattern.expand()).empty()) continue;
    Finding finding = pattern.where.complaint(fmt::format("no file matches {}", pattern.path().string()),
                                              "Mend the pattern: changes to the files that it means go unnoticed.",
                                              codes::missing_input);
    finding.severity = Severity::warning;
    findings.push_back(finding);
  }
}

Finding judge_pattern(std::string_view pattern, const Location& where, bool continuous, bool can_override) {
  const std::string fix =
      "Remove it: the driver sets the variable itself. For a program that is killed or calls _exit, "
      "add \"continuous\": true to the train stage.";
  const auto problem = profile_pattern_problem(pattern, continuous);
  const std::string otherwise =
      can_override ? "it is ignored" : "the counts would go where the driver cannot find them";
  Finding finding = where.complaint(fmt::format("{}={}: {}", profile_variable, pattern, problem.value_or(otherwise)),
                                    fix, codes::bad_profile_pattern);
  if (!problem && can_override) finding.severity = Severity::warning;
  return finding;
}

}  // namespace

std::map<std::string, std::string> workload_inputs(const Workload& workload, const Site& site, const Recipe& recipe,
                                                   FileHashes& hashes, const Skip& skip) {
  const Resolver resolver = site.resolver("${scratch}");
  std::map<std::string, std::string> parts;
  const std::string settings = workload_settings(workload, resolver);
  const std::set<fs::path> files = workload_files(workload, resolver, skip);
  for (const auto& each : workload.cases) {
    if (each.replay) {
      const fs::path source = each.replay->source.path(resolver);
      if (std::string& hash = parts["sources in " + source.string()]; hash.empty())
        hash = sources_hash(source, hashes, skip);
    }
  }
  parts["workload " + workload.name] = hash_text(settings);

  std::string scripts = settings;
  for (const auto& file : files) {
    parts[file] = hashes.of(file);
    if (!is_file(file) || fs::file_size(file) > largest_script) continue;
    if (const std::string text = read_file(file); contains(text, "PGO_PARAM_")) scripts += text;
  }
  // A param that no placeholder uses can only be meant for the environment. Any other counts where it is named.
  for (const auto& [name, param] : recipe.params()) {
    const auto value = site.params.find("PGO_PARAM_" + name);
    if (value == site.params.end() || !value->second) continue;
    if (!param.used_in_placeholder || contains(scripts, value->first))
      parts["param " + name] = hash_text(value->second.value_or(""));
  }
  return parts;
}

std::string workload_settings(const Workload& workload, const Resolver& resolver) {
  std::string settings;
  for (const auto& each : workload.cases) settings += settings_of(each, resolver).dump();
  return settings;
}

std::set<fs::path> workload_files(const Workload& workload, const Resolver& resolver, const Skip& skip) {
  std::set<fs::path> files;
  for (const auto& each : workload.cases) files.merge(input_files(each, resolver, skip));
  return files;
}

Findings check_workload(const Workload& workload, const Recipe& recipe) {
  Findings findings;
  for (const auto& each : workload.cases) {
    if (!recipe.awaits(each.cwd.path())) check_case(each, &each == workload.cases.data(), recipe, findings);
  }
  if (workload.has_ctest() && !find_program("ctest")) {
    findings.push_back(error(codes::missing_tool, "ctest is not on PATH", "It comes with CMake."));
  }
  return findings;
}

Findings check_profile_variable(const TemplateMap& env, bool continuous) {
  const auto entry = env.find(std::string(profile_variable));
  if (entry == env.end() || !entry->second) return {};
  const Template pattern = entry->second.value_or(Template{});
  return {judge_pattern(pattern.expand(), pattern.where, continuous, true)};
}

Findings check_profile_variable(const Workload& workload, bool continuous) {
  const std::string assignment = std::string(profile_variable) + "=";
  Findings findings;
  for (const auto& each : workload.cases) {
    append(findings, check_profile_variable(each.env, continuous));
    for (const auto& word : each.words({})) {
      if (!word.starts_with(assignment)) continue;
      // Passing the driver's own value on, through `env -i` say, is fine.
      const std::string pattern = word.substr(assignment.size());
      if (!contains(pattern, profile_variable))
        findings.push_back(judge_pattern(pattern, each.where, continuous, false));
    }
  }
  return findings;
}

}  // namespace pgo
