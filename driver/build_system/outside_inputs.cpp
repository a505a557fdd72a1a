#include "driver/build_system/outside_inputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "driver/build_system/ambient_inputs.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

bool is_script(const fs::path& file) {
  static const Strings endings{".cmake", ".py", ".pl", ".rb", ".lua", ".js", ".awk", ".m4"};
  if (!is_file(file) || access(file.c_str(), R_OK) != 0) return false;
  return is_build_file(file) || is_makefile(file.native()) || has(endings, file.extension().string()) ||
         (is_program(file) && read_file(file, 2) == "#!");
}

std::string values_of_variables_in(const std::string& script) {
  std::string values;
  for (const auto& name : names_of_variables_in(script)) {
    if (name != "DESTDIR") values += fmt::format("\n\"{}\"", environment_value(name).value_or(""));
  }
  return values;
}

// Scripts search these for packages, or keep what they can make again there.
bool is_crowded(const fs::path& directory) {
  static const Strings crowded{"/opt", "/home", "/mnt", "/media", "/net", "/var", "/var/lib", "/var/tmp"};
  const auto holds_it = [&](const char* top) { return is_within(directory, top); };
  return has(crowded, directory.string()) || watchable({directory}).empty() || holds_no_inputs(directory) ||
         contains(directory.string(), "/.cache") ||
         std::ranges::any_of(std::array{"/var/log", "/var/run", "/var/cache", "/run/user"}, holds_it);
}

}  // namespace

std::set<fs::path> paths_named_in(const std::string& script) {
  static const Pattern home(R"((\$ENV\{HOME\}|\$[({]HOME[)}]|\$HOME|~)["]?/)");
  static const Pattern word(R"((?m)(?:^|[\s"'=(<@:;,])(?:-[A-Za-z])?(/(?:\\ |[^\s"'`()<>|&:;,\\])+))");
  static const Pattern quoted(R"(["'](/[^"'\n]+)["'])");
  static const Pattern upwards(R"(((?:\.\./)+[\w.+/-]+))");
  const std::string text =
      home.replace_all(script, replace_all(environment_value("HOME").value_or(""), "\\", "\\\\") + "/");
  std::set<fs::path> paths;
  for (const Pattern* pattern : {&word, &quoted, &upwards}) {
    for (const auto& match : pattern->find_all(text)) {
      const std::string path = replace_all(match[1], "\\ ", " ");
      const size_t open = path.find_first_of("$*?%{[");
      paths.insert(open == std::string::npos ? path : path.substr(0, path.rfind('/', open) + 1));
    }
  }
  return paths;
}

OutsideInputs::OutsideInputs(const BuildSpec& spec, const Workspace& workspace)
    : spec_(spec),
      workspace_(workspace),
      start_(std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count()) {}

void OutsideInputs::add_scripts(const std::set<fs::path>& files) {
  for (const auto& file : files) {
    const bool is_copied = spec_.copy != nullptr && spec_.copy->find(file) != nullptr;
    if ((!is_copied && !is_in_the_source(file)) || !is_script(file)) continue;
    // From a copy, a relative path leads to no file of the user's.
    add_text(text_of_script(file), is_copied ? "" : file.parent_path());
  }
}

void OutsideInputs::add_text(const std::string& script, const fs::path& directory) {
  const std::string text = what_a_build_runs_of(script);
  add_programs_named_in(text);
  for (const auto& path : paths_named_in(text + values_of_variables_in(text))) {
    if (path.is_absolute() || !directory.empty()) add_path(resolve(directory, path));
  }
}

void OutsideInputs::add_programs_named_in(const std::string& script) {
  static const Pattern word(R"([\w.+-]{2,})");
  std::set<std::string_view> words;
  for (const auto& match : word.find_all(script)) words.insert(match[0]);
  const std::string search_path = spec_.search_path();
  for (const fs::path directory : split(search_path, ':')) {
    if (!directory.is_absolute() || (is_of_the_system(directory) && !is_within(directory, "/usr/local"))) continue;
    for (const auto& program : list_directory(directory)) {
      const std::string name = program.filename();
      if (words.contains(name) && may_be_an_input(program) && find_program(name, search_path) == program)
        places_.insert(program);
    }
  }
}

void OutsideInputs::add_path(const fs::path& path) {
  if (!seen_.insert(path).second || is_of_the_system(path) || !may_be_an_input(path)) return;
  const fs::path beside = path.parent_path();
  if (is_folder(path)) {
    if (!is_crowded(path) && files_of_place(path)) places_.insert(path);
    return;
  }
  // Much that looks like a path is none. But a file of local settings may yet be written.
  if (!is_file(path) && is_crowded(beside) && beside != environment_value("HOME").value_or("")) return;
  places_.insert(path);
  if (!is_script(path)) return;
  // It may import its neighbours.
  add_path(beside);
  add_text(text_of_script(path), beside);
}

bool OutsideInputs::is_in_the_source(const fs::path& path) const {
  return std::ranges::any_of(spec_.roots, [&](const fs::path& root) { return is_within(path, root); });
}

// What the run itself writes is none, nor what the watch on the source sees.
bool OutsideInputs::may_be_an_input(const fs::path& path) const {
  Paths written = Confinement::always_allowed();
  std::erase(written, "/");
  append(written, {workspace_.shared.parent_path(), workspace_.directory, spec_.install_prefix});
  const auto overlaps = [&](const fs::path& other) { return is_within(path, other) || is_within(other, path); };
  return std::ranges::none_of(written, overlaps) && !is_in_the_source(path) &&
         !is_within(spec_.original_of(spec_.source), path);
}

Observations OutsideInputs::observe() const {
  // Unless its writes are diverted, the build may have made the change itself.
  const bool is_diverted = Confinement{workspace_.directory}.means() == Confinement::Means::diversion;
  const auto is_older = [&](const fs::path& file) { return change_time(file) < start_; };
  Observations inputs;
  for (const auto& place : places_) {
    if (std::ranges::all_of(files_of_place(place).value_or(Paths{}), is_older))
      inputs.add(Observations::Kind::place, place, workspace_.hashes);
    else if (is_diverted)
      inputs.add_changed(place, Observations::Kind::place);
  }
  return inputs;
}

}  // namespace pgo
