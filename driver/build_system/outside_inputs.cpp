#include "driver/build_system/outside_inputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <unordered_set>

#include "driver/build_system/ambient_inputs.hpp"
#include "driver/tools/compiler_cache.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

// Each takes one of the kernel's watches, which the source needs more.
constexpr size_t most_watched_files = 2000;

bool is_script(const fs::path& file) {
  static const Pattern name(R"(^([Mm]ake|meson|config)|\.(cmake|py|pl|rb|lua|js|awk|m4)$)");
  if (!is_file(file) || access(file.c_str(), R_OK) != 0) return false;
  return is_build_file(file) || is_makefile(file.native()) || name.is_in(file.filename().native()) ||
         (is_program(file) && read_file(file, 2) == "#!");
}

std::string values_of_variables_in(const std::string& script) {
  std::string values;
  for (const auto& name : names_of_variables_in(script)) {
    if (name != "DESTDIR") values += fmt::format("\n\"{}\"", environment_value(name).value_or(""));
  }
  return values;
}

fs::path home_directory() { return resolve("/", environment_value("HOME").value_or("/")); }

fs::path without_links(const fs::path& path) {
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(path, unreadable);
  return unreadable ? path : real;
}

// Scripts search these for packages, or install there, or keep there what they can make again.
bool is_crowded(const fs::path& directory) {
  static const Strings crowded{"/opt", "/home", "/mnt", "/media", "/net", "/var", "/var/lib", "/var/tmp"};
  const auto holds_it = [&](const char* top) { return is_within(directory, top); };
  return has(crowded, directory.string()) ||
         has({".", ".local", ".config"}, directory.lexically_relative(home_directory()).string()) ||
         watchable({directory}).empty() || holds_no_inputs(directory) || contains(directory.string(), "/.cache") ||
         std::ranges::any_of(std::array{"/var/log", "/var/run", "/var/cache", "/run/user"}, holds_it);
}

// Gathers the files and directories that scripts name, and that those which are scripts name in turn.
class NamedPlaces {
 public:
  using Part = std::string (*)(const std::string& script);

  NamedPlaces(const BuildSpec& spec, const Workspace& workspace, Part part_that_counts)
      : spec_(spec), part_that_counts_(part_that_counts), source_(without_links(spec.original_of(spec.source))) {
    Paths own = Confinement::always_allowed();
    std::erase(own, "/");
    append(own, {workspace.shared.parent_path(), workspace.directory, spec.install_prefix});
    append(own, spec.stores);
    append(own, compiler_cache_directories(spec.launcher, spec.env));
    std::erase(own, "");
    std::ranges::transform(own, std::back_inserter(written_by_the_run_), without_links);
  }

  // With the programs on PATH whose names are among the scripts' words.
  std::set<fs::path> places() const {
    std::set<fs::path> all = places_;
    const std::string search_path = spec_.search_path();
    for (const fs::path directory : split(search_path, ':')) {
      if (!directory.is_absolute() || (is_of_the_system(directory) && !is_within(directory, "/usr/local"))) continue;
      std::ranges::copy_if(list_directory(directory), std::inserter(all, all.end()), [&](const fs::path& program) {
        const std::string name = program.filename();
        return words_.contains(name) && may_be_an_input(program) && find_program(name, search_path) == program;
      });
    }
    return all;
  }

  // `directory` is where a relative path in it may begin, if anywhere.
  void add_text(const std::string& script, const fs::path& directory = {}) {
    static const Pattern word(R"([\w.+-]{2,})");
    const std::string text = part_that_counts_(script);
    for (const auto& match : word.find_all(text)) words_.emplace(match[0]);
    for (const auto& path : paths_named_in(text + values_of_variables_in(text))) {
      if (path.is_absolute() || !directory.empty()) add_path(resolve(directory, path));
    }
  }

  // Files that are no scripts of the project are passed over.
  void add_script(const fs::path& file) {
    const bool is_copied = spec_.copy != nullptr && spec_.copy->find(file) != nullptr;
    // From a copy, a relative path leads to no file of the user's.
    if ((is_copied || is_in_the_source(file)) && is_script(file))
      add_text(text_of_script(file), is_copied ? "" : file.parent_path());
  }

 private:
  void add_path(const fs::path& path) {
    if (!seen_.insert(path).second || is_of_the_system(path) || !may_be_an_input(path)) return;
    const fs::path beside = path.parent_path();
    if (is_folder(path)) {
      if (!is_crowded(path) && files_of_place(path)) places_.insert(path);
      return;
    }
    // Much that looks like a path is none. But a file of local settings may yet be written.
    if (!is_file(path) && is_crowded(beside) && beside != home_directory()) return;
    places_.insert(path);
    if (!is_script(path)) return;
    // It may import its neighbours.
    add_path(beside);
    add_text(text_of_script(path), beside);
  }

  bool is_in_the_source(const fs::path& path) const {
    return std::ranges::any_of(spec_.roots, [&](const fs::path& root) { return is_within(path, root); });
  }

  // The source has a watch of its own.
  bool may_be_an_input(const fs::path& path) const {
    const fs::path real = without_links(path);
    const auto overlaps = [&](const fs::path& other) { return is_within(real, other) || is_within(other, real); };
    return !is_in_the_source(path) && !is_within(source_, real) && std::ranges::none_of(written_by_the_run_, overlaps);
  }

  const BuildSpec& spec_;
  Part part_that_counts_;
  fs::path source_;
  Paths written_by_the_run_;
  std::unordered_set<std::string> words_;
  std::set<fs::path> seen_;
  std::set<fs::path> places_;
};

Confinement::Means means_of(const Workspace& workspace) { return Confinement{workspace.directory}.means(); }

}  // namespace

std::set<fs::path> paths_named_in(const std::string& script) {
  static const Pattern home(R"((\$ENV\{HOME\}|\$[({]HOME[)}]|\$HOME|~)["]?/)");
  static const Pattern word(R"((?m)(?:^|[\s"'=(<@:;,])(?:-[A-Za-z])?(/(?:\\ |[^\s"'`()<>|&:;,\\])+))");
  static const Pattern quoted(R"(["'](/[^"'\n]+)["'])");
  static const Pattern upwards(R"(((?:\.\./)+[\w.+/-]+))");
  const std::string text = home.replace_all(script, replace_all(home_directory().string(), "\\", "\\\\") + "/");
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

OutsideInputs::OutsideInputs(const BuildSpec& spec, const Workspace& workspace, const Paths& likely_scripts,
                             const std::string& commands)
    : spec_(spec),
      workspace_(workspace),
      commands_(text_of_recipe(spec) + commands),
      start_(std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count()) {
  if (means_of(workspace) == Confinement::Means::diversion && Confinement::diversion_hides_reads()) return;
  NamedPlaces likely(spec, workspace, [](const std::string& script) { return script; });
  likely.add_text(commands_);
  for (const auto& file : likely_scripts) likely.add_script(file);
  Paths all;
  for (const auto& place : likely.places()) {
    const Paths files = files_of_place(place).value_or(Paths{});
    if (files.empty() || !is_file(files[0]) || all.size() + files.size() > most_watched_files) continue;
    append(all, watched_[place] = files);
  }
  if (!all.empty() && !watch_.emplace(all).works()) watched_.clear();
}

Observations OutsideInputs::finish(const std::set<fs::path>& read) {
  std::set<fs::path> places;
  for (const auto& [place, files] : watched_) {
    if (std::ranges::any_of(files, [&](const fs::path& file) { return watch_.value().was_opened(file); }))
      places.insert(place);
  }
  NamedPlaces scripts(spec_, workspace_, what_a_build_runs_of);
  scripts.add_text(commands_);
  for (const auto& file : read) scripts.add_script(file);
  const std::set<fs::path> named = scripts.places();
  std::ranges::copy_if(named, std::inserter(places, places.end()),
                       [&](const fs::path& place) { return !watched_.contains(place); });

  // The change may be the build's own, unless its writes are diverted, or a service's, if only a chore names the place.
  const bool is_diverted = means_of(workspace_) == Confinement::Means::diversion;
  const auto is_older = [&](const fs::path& file) { return change_time(file) < start_; };
  Observations inputs;
  for (const auto& place : places) {
    if (std::ranges::all_of(files_of_place(place).value_or(Paths{}), is_older))
      inputs.add(Observations::Kind::place, place, workspace_.hashes);
    else if (is_diverted && named.contains(place))
      inputs.add_changed(place, Observations::Kind::place);
  }
  return inputs;
}

}  // namespace pgo
