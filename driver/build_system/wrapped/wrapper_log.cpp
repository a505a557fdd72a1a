#include "driver/build_system/wrapped/wrapper_log.hpp"

#include "driver/compiler/kept_object.hpp"
#include "driver/formats/elf.hpp"
#include "driver/project/compiler_call.hpp"
#include "driver/project/targets.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

std::string name_for(const fs::path& file, bool is_library, const Strings& wanted, const ProjectModel& programs) {
  std::string name = file.filename();
  std::string stem = name.substr(0, name.find(".so"));
  if (!is_library) return name;
  for (const std::string& alias : {name, stem + ".so", stem + ".la", stem.starts_with("lib") ? stem.substr(3) : stem}) {
    if (has(wanted, alias) && !programs.targets.contains(alias)) return alias;
  }
  return stem;
}

// With -lfoo, the linker prefers a shared library of that name.
bool links_archive(const Target& target, const std::string& archive) {
  const std::string stem = fs::path(archive).stem();
  return std::ranges::any_of(target.link_flags, [&](const std::string& word) {
    return fs::path(word).filename() == archive || word == "-l:" + archive ||
           (word.starts_with("-l") && "lib" + word.substr(2) == stem && !has(target.dependencies, stem));
  });
}

}  // namespace

WrapperLog::WrapperLog(const fs::path& stage_directory)
    : build_(stage_directory / "build"), objects_(WrapperSettings{stage_directory}.objects()) {
  std::map<fs::path, CompileCommand> compiles;
  const std::string text = read_if_exists(WrapperSettings{stage_directory}.log());
  for (const auto line : split_lines(text)) {
    // A build that was killed may have left half a line.
    if (!line.starts_with("{\"directory\"") || !line.ends_with("]}")) continue;
    const Json entry = parse_json(std::string(line)).value;
    const fs::path output = entry["output"].text();
    const fs::path source = entry["file"].text();
    if (source.empty()) {
      links_[output] = {entry["directory"].text(), entry["arguments"].texts()};
      continue;
    }
    kept_.insert(entry["kept"].text());
    // A trial of the compiler leaves neither.
    if (is_file(source) || is_file(output))
      compiles[output] = {source, output, entry["arguments"].texts(), entry["directory"].text()};
  }
  for (auto& [object, command] : compiles) {
    if (object.parent_path() == build_ / trainer_directory) command.target = trainer_directory;
    compiles_.push_back(std::move(command));
  }
}

ProjectModel WrapperLog::project(const Strings& wanted) const {
  using Type = Target::Type;
  ProjectModel project{.compiles = compiles_};
  std::map<std::string, std::string> by_soname;
  for (const bool libraries : {false, true}) {
    for (const auto& [file, link] : links_) {
      const Strings& arguments = link.arguments;
      const auto facts = read_elf(file);
      // libtool links a second copy of a program when its script is first run.
      if (!facts || !facts->linked || has(arguments, "-shared") != libraries ||
          file.filename().string().starts_with("lt-"))
        continue;
      const std::string name = name_for(file, libraries, wanted, project);
      if (project.targets.contains(name)) continue;
      Target& target = project.targets[name];
      target.name = name;
      target.type = libraries ? Type::shared_library : Type::executable;
      target.file = file;
      target.build_directory = file.parent_path().lexically_relative(build_);
      target.link_flags = arguments;
      target.dependencies = facts->needed;
      if (libraries) by_soname[facts->soname.empty() ? file.filename().string() : facts->soname] = name;
    }
  }
  for (auto& [name, target] : project.targets) {
    for (const fs::path needed : std::exchange(target.dependencies, {})) {
      if (by_soname.contains(needed.filename())) target.dependencies.push_back(by_soname.at(needed.filename()));
    }
  }
  add_static_libraries(wanted, project);
  return project;
}

// The wrapper does not see the archiver, so they are looked for.
void WrapperLog::add_static_libraries(const Strings& wanted, ProjectModel& project) const {
  if (std::ranges::none_of(wanted, names_static_library)) return;
  for (const auto& file : files_below(build_)) {
    const std::string name = file.filename();
    const bool is_wanted = names_static_library(name) && (has(wanted, name) || has(wanted, every_static_library));
    if (!is_wanted || fs::is_symlink(file) || project.targets.contains(name) || read_file(file, 2) != "!<") continue;
    for (auto& [user, target] : project.targets) {
      if (links_archive(target, name)) target.dependencies.push_back(name);
    }
    Target& library = project.targets[name];
    library.name = name;
    library.file = file;
    library.is_linked_in = true;
  }
}

std::set<std::string> WrapperLog::compile_inputs() const {
  std::set<std::string> files;
  for (const auto& key : kept_)
    std::ranges::move(KeptObject(objects_ / key).inputs(), std::inserter(files, files.end()));
  return files;
}

std::set<std::string> WrapperLog::link_inputs() const {
  std::set<std::string> files;
  for (const auto& [output, link] : links_) {
    for (const auto& file : CompilerCall({link.arguments.begin() + 1, link.arguments.end()}).possible_link_inputs())
      files.insert(resolve(link.directory, file));
  }
  return files;
}

void WrapperLog::write_compile_database(const fs::path& build) const {
  Json entries = Json::array();
  for (const auto& command : compiles_)
    entries.push(Json::object(
        {{"directory", command.directory}, {"file", command.source}, {"command", shell_join(command.arguments)}}));
  write_if_changed(build / "compile_commands.json", entries.dump(1));
}

void WrapperLog::remove_other_objects() const {
  for (const auto& entry : list_directory(objects_)) {
    if (!kept_.contains(entry.filename())) remove_tree(entry);
  }
}

}  // namespace pgo
