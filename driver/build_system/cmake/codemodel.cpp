#include "driver/build_system/cmake/codemodel.hpp"

#include <algorithm>

#include "driver/findings/finding.hpp"
#include "driver/util/shell.hpp"

namespace pgo::cmake {
namespace {

constexpr const char* replies_directory = ".cmake/api/v1/reply";

Json read_reply(const fs::path& build, const char* kind) {
  const Paths indexes = glob_files(build / replies_directory, "index-*.json");
  const Json index = indexes.empty() ? Json() : load_json(indexes.back());
  return load_json(build / replies_directory / index["reply"]["client-pgo-driver"][kind]["jsonFile"].text());
}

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

std::string read_build_type(const fs::path& build) {
  const Json model = read_reply(build, "codemodel-v2");
  return model["configurations"].items().empty() ? "" : model["configurations"].items()[0]["name"].text();
}

ProjectModel read_codemodel(const fs::path& build) {
  const fs::path replies = build / replies_directory;
  const auto follow = [&](const Json& entry) { return load_json(replies / entry["jsonFile"].text()); };
  const Json model = read_reply(build, "codemodel-v2");
  if (model["configurations"].items().empty()) {
    fail(codes::build_failed, fmt::format("CMake left no description of the project in {}", replies.string()),
         "Build the stage afresh with --redo.");
  }
  const Json& configuration = model["configurations"].items()[0];
  ProjectModel project;
  for (const auto& entry : configuration["targets"].items()) {
    const Json target = follow(entry);
    project.targets[entry["name"].text()] = read_target(target, build);
    for (const auto& source : target["sources"].items())
      project.is_partial = project.is_partial || source["path"].text().ends_with("-configure.rule");
  }
  for (const auto& entry : configuration["directories"].items()) {
    const Json directory = follow(entry);
    for (const auto& installer : directory["installers"].items()) {
      project.install_rules.push_back(read_install_rule(installer, model["paths"]["source"].text()));
    }
  }
  return project;
}

Paths read_list_files(const fs::path& build) {
  const Json reply = read_reply(build, "cmakeFiles-v1");
  Paths files;
  for (const auto& input : reply["inputs"].items())
    files.push_back(resolve(reply["paths"]["source"].text(), input["path"].text()));
  return files;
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

}  // namespace pgo::cmake
