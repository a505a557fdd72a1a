#include "driver/tools/cmake_project.hpp"

#include <algorithm>

#include "driver/findings/finding.hpp"
#include "driver/util/shell.hpp"

namespace pgo::cmake {
namespace {

// Ids are "name::@directory-hash".
std::string name_in(const Json& id) { return id.text().substr(0, id.text().rfind("::@")); }

Target read_target(const Json& json, const fs::path& build) {
  Target target;
  target.name = json["name"].text();
  const std::string& type = json["type"].text();
  if (type == "EXECUTABLE") target.type = Target::Type::executable;
  if (type == "SHARED_LIBRARY" || type == "MODULE_LIBRARY") target.type = Target::Type::shared_library;
  if (!json["artifacts"].items().empty()) target.file = resolve(build, json["artifacts"].items()[0]["path"].text());
  target.source_directory = json["paths"]["source"].text();
  target.build_directory = json["paths"]["build"].text();
  target.is_linked_in = type == "STATIC_LIBRARY" || type == "OBJECT_LIBRARY";
  for (const auto& source : json["sources"].items()) {
    if (source.has_key("compileGroupIndex")) target.sources.insert(source["path"].text());
  }
  for (const auto& place : json["install"]["destinations"].items())
    target.destinations.emplace_back(place["path"].text());
  for (const auto& dependency : json["dependencies"].items()) target.dependencies.push_back(name_in(dependency["id"]));
  for (const auto& fragment : json["link"]["commandFragments"].items()) {
    append(target.link_flags, shell_split(fragment["fragment"].text()));
  }
  return target;
}

InstallRule read_install_rule(const Json& json, const fs::path& source) {
  InstallRule rule{json["component"].text(), name_in(json["targetId"]), {}};
  if (!rule.target.empty()) return rule;
  for (const auto& path : json["paths"].items()) {
    rule.sources.push_back(resolve(source, path.is_string() ? path.text() : path["from"].text()));
  }
  if (json["scriptFile"].is_string()) rule.sources.push_back(resolve(source, json["scriptFile"].text()));
  return rule;
}

}  // namespace

void request_description(const fs::path& build) {
  for (const char* kind : {"codemodel-v2", "cmakeFiles-v1"})
    write_if_changed(build / ".cmake/api/v1/query/client-pgo-driver" / kind, "");
}

Codemodel read_codemodel(const fs::path& build) {
  const fs::path replies = build / ".cmake/api/v1/reply";
  const Paths indexes = glob_files(replies, "index-*.json");
  const Json index = indexes.empty() ? Json() : load_json(indexes.back());
  const auto follow = [&](const Json& entry) { return load_json(replies / entry["jsonFile"].text()); };
  const Json model = follow(index["reply"]["client-pgo-driver"]["codemodel-v2"]);
  if (model["configurations"].items().empty()) {
    fail(codes::build_failed, fmt::format("CMake left no description of the project in {}", replies.string()),
         "Build the stage afresh with --redo.");
  }
  const Json& configuration = model["configurations"].items()[0];
  Codemodel project;
  for (const auto& entry : configuration["targets"].items()) {
    const Json target = follow(entry);
    project.targets[entry["name"].text()] = read_target(target, build);
    for (const auto& source : target["sources"].items())
      project.has_external_projects =
          project.has_external_projects || source["path"].text().ends_with("-configure.rule");
  }
  for (const auto& entry : configuration["directories"].items()) {
    const Json directory = follow(entry);
    for (const auto& installer : directory["installers"].items()) {
      project.install_rules.push_back(read_install_rule(installer, model["paths"]["source"].text()));
    }
  }
  const Json files = follow(index["reply"]["client-pgo-driver"]["cmakeFiles-v1"]);
  for (const auto& input : files["inputs"].items())
    project.list_files.push_back(resolve(files["paths"]["source"].text(), input["path"].text()));
  return project;
}

Strings Codemodel::dependencies_of(const std::string& name) const {
  Strings found = targets.at(name).dependencies;
  for (size_t i = 0; i < found.size(); ++i) {
    const auto target = targets.find(found[i]);
    if (target == targets.end() || !target->second.is_linked_in) continue;
    for (const auto& more : target->second.dependencies) add_once(found, more);
  }
  std::erase_if(found, [&](const std::string& each) { return !targets.contains(each); });
  return found;
}

std::map<std::string, CacheEntry> read_cache(const fs::path& build) {
  std::map<std::string, CacheEntry> entries;
  std::string help;
  for_each_line(build / "CMakeCache.txt", [&](std::string_view line) {
    if (line.starts_with("//"))
      help += line.substr(2);
    else if (contains(line, "=") && !line.starts_with('#'))
      entries[std::string(line.substr(0, line.find(':')))] = {std::string(line.substr(line.find('=') + 1)),
                                                              std::exchange(help, "")};
  });
  return entries;
}

std::string CompileCommand::target() const {
  std::string name;
  fs::path parent;
  for (const auto& part : object) {
    if (std::exchange(parent, part) == "CMakeFiles" && part.extension() == ".dir") name = part.stem();
  }
  return name;
}

bool is_header(const fs::path& file) {
  static const Strings endings{".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".def"};
  return has(endings, file.extension().string());
}

bool is_c_family_source(const fs::path& file) {
  static const Strings endings{".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".CPP"};
  return has(endings, file.extension().string());
}

std::string CompileCommand::name_for_clang(const fs::path& build) const {
  // Only with this map do __FILE__ and the debug information stay as they are.
  const bool is_mapped = has(arguments, fmt::format("-ffile-prefix-map={}=.", build.string()));
  if (!is_mapped || !is_within(source, build) || has(arguments, "-emit-pch")) return source;
  return "." / source.lexically_relative(build);
}

std::vector<CompileCommand> read_compile_commands(const fs::path& build) {
  std::vector<CompileCommand> commands;
  const Json entries = load_json(build / "compile_commands.json");
  for (const auto& entry : entries.items()) {
    if (!is_c_family_source(entry["file"].text())) continue;
    // With Ninja, CMake leaves its escape for "$" in the command.
    Strings arguments = shell_split(replace_all(entry["command"].text(), "\\$$", "\\$"));
    const auto flag = std::find(arguments.rbegin(), arguments.rend(), "-o");
    if (flag == arguments.rend() || flag == arguments.rbegin()) continue;
    const fs::path object = resolve(entry["directory"].text(), *flag.base());
    commands.push_back({entry["file"].text(), object, std::move(arguments)});
  }
  return commands;
}

}  // namespace pgo::cmake
