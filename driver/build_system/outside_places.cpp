#include "driver/build_system/outside_places.hpp"

#include <algorithm>

#include "driver/build_system/ambient_inputs.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

// Each build would have to list a larger directory before it starts.
constexpr size_t most_entries_to_watch = 50'000;

bool is_within_any(const fs::path& path, const auto& places) {
  return std::ranges::any_of(places, [&](const fs::path& place) { return is_within(path, place); });
}

bool is_small_enough(const fs::path& directory) {
  std::error_code unreadable;
  size_t entries = 0;
  for (fs::recursive_directory_iterator entry(directory, fs::directory_options::skip_permission_denied, unreadable);
       !unreadable && entry != fs::end(entry); entry.increment(unreadable)) {
    if (++entries > most_entries_to_watch) return false;
    if (std::error_code gone; entry->is_directory(gone) && holds_no_inputs(*entry)) entry.disable_recursion_pending();
  }
  return true;
}

// CMake has filled in every variable there.
std::string custom_commands_in(const fs::path& manifest) {
  std::string commands;
  if (!is_file(manifest)) return commands;
  for_each_line(manifest, [&](std::string_view line) {
    if (line.starts_with("  COMMAND = ") || line.starts_with("  POST_BUILD = ")) commands += fmt::format("{}\n", line);
  });
  return commands;
}

std::string values_of_variables_in(const std::string& script) {
  std::string values;
  for (const auto& name : names_of_variables_in(script))
    values += fmt::format("\n\"{}\"", environment_value(name).value_or(""));
  return values;
}

}  // namespace

std::set<fs::path> paths_named_in(const std::string& script) {
  static const Pattern home(R"((\$ENV\{HOME\}|\$[({]HOME[)}]|\$HOME|~)["]?/)");
  static const Pattern word(R"((?m)(?:^|[\s"'=(<@:;,])(/(?:\\ |[^\s"'`()<>|&:;,\\])+))");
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

Paths own_program_directories(const BuildSpec& spec) {
  const std::string search_path = spec.search_path();
  Paths directories;
  for (const fs::path directory : split(search_path, ':')) {
    const bool is_own = is_within(directory, "/usr/local") || !is_of_the_system(directory);
    if (directory.is_absolute() && is_own && !watchable({directory}).empty() && is_small_enough(directory))
      directories.push_back(resolve("/", directory));
  }
  return directories;
}

OutsidePlaces::OutsidePlaces(const fs::path& source, const fs::path& shared)
    : source_(source),
      work_(shared.parent_path()),
      list_(shared / "outside-places" / hash_text(source.string()).substr(0, 16)) {}

Paths OutsidePlaces::load() const {
  const std::string text = read_if_exists(list_);
  std::set<fs::path> places;
  for (const fs::path place : split(text, '\0')) {
    if (is_file(place) || is_folder(place)) places.insert(place);
  }
  return {places.begin(), places.end()};
}

// Builds run side by side, so none replaces the list.
void OutsidePlaces::add(const std::set<fs::path>& places) const {
  const Paths known = load();
  for (const auto& place : places) {
    if (is_within_any(place, known)) continue;
    fs::create_directories(list_.parent_path());
    append_file(list_, place.string() + '\0');
  }
}

bool OutsidePlaces::may_be_watched(const fs::path& path, const BuildSpec& spec) const {
  // Scripts search these for packages.
  static const Strings crowded{"/opt",     "/home",      "/var", "/var/tmp", "/var/lib", "/var/log",
                               "/var/run", "/var/cache", "/run", "/mnt",     "/media",   "/net"};
  if (is_of_the_system(path) || is_within(path, work_) || is_within(path, spec.code.directory)) return false;
  // It appears with the first install, which is no reason to build again.
  if (path == spec.install_prefix) return false;
  return is_file(path) || (!has(crowded, path.string()) && !watchable({path}).empty() && !holds_no_inputs(path) &&
                           is_small_enough(path));
}

// `starts` are the directories in which a relative path may begin.
std::set<fs::path> OutsidePlaces::places_named_in(const std::string& text, const BuildSpec& spec,
                                                  const Paths& starts) const {
  std::set<fs::path> paths;
  for (const auto& path : paths_named_in(text + values_of_variables_in(text))) {
    if (path.is_absolute()) paths.insert(resolve("/", path));
    for (const auto& start : starts) paths.insert(resolve(start, path));
  }
  const std::set<fs::path> watched = spec.watched();
  std::set<fs::path> places;
  for (const auto& path : paths) {
    if (is_within_any(path, watched) || is_within_any(path, places) || !may_be_watched(path, spec)) continue;
    // A script imports its neighbours, and data includes more data.
    const fs::path beside = path.parent_path();
    places.insert(is_file(path) && !is_within(source_, beside) && may_be_watched(beside, spec) ? beside : path);
  }
  return places;
}

void OutsidePlaces::note_the_obvious(const BuildSpec& spec) const {
  std::string text = text_of_recipe(spec);
  for (const auto& file : list_directory(source_)) text += is_build_file(file) ? text_of_script(file) + "\n" : "";
  add(places_named_in(text, spec, {}));
}

bool OutsidePlaces::note_more(const BuildSpec& spec, const Observations& reads) const {
  const Paths roots = spec.copy != nullptr ? spec.copy->tree().roots : spec.roots;
  std::set<fs::path> places = places_named_in(custom_commands_in(spec.code.directory / "build/build.ninja"), spec, {});
  for (const fs::path file : reads.files() | std::views::keys) {
    const bool is_outside = is_within_any(file, spec.outside) || is_within_any(file, spec.program_directories);
    if (is_within(file, work_) || reads.is_guess(file) || !(is_outside || is_within_any(file, roots))) continue;
    // From a copy, a relative path leads to no file of the user's.
    const bool is_read_in_place = is_outside || spec.copy == nullptr;
    places.merge(places_named_in(text_of_script(file), spec, is_read_in_place ? Paths{file.parent_path()} : Paths{}));
  }
  add(places);
  return !places.empty();
}

}  // namespace pgo
