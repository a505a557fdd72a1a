#include "driver/model/observations.hpp"

#include <algorithm>

#include "driver/findings/finding.hpp"
#include "driver/tools/git.hpp"
#include "driver/util/command.hpp"

namespace pgo {
namespace {

using Kind = Observations::Kind;

constexpr std::array kind_names{"files",     "exists",  "globs", "listings", "variables",
                                "revisions", "guesses", "modes", "places"};
// Each costs a listing of the directory.
constexpr size_t most_stems = 10;
constexpr size_t most_entries_of_a_place = 10'000;
// A larger file of a place goes by its time, since the build may never read it.
constexpr uintmax_t largest_hashed_file = uintmax_t{1} << 18U;

std::string hash_of_names(const Paths& paths) { return hash_text(Json(paths).dump()); }

// As msg.* for msg.en, and *.[0-9] for a man page.
Strings other_patterns_for(const std::string& name) {
  Strings patterns;
  if (const size_t end = name.find_first_of("._-", 1); end != std::string::npos)
    patterns.push_back(name.substr(0, end + 1) + "*");
  if (name.size() > 2 && name[name.size() - 2] == '.' && std::isdigit(static_cast<unsigned char>(name.back())) != 0)
    patterns.emplace_back("*.[0-9]");
  return patterns;
}

// JSON holds only UTF-8, and a file's name may be any bytes. A NUL announces one in hexadecimal.
std::string to_ascii(std::string_view name) {
  std::string text;
  for (const char byte : name)
    text += byte != 0 && static_cast<unsigned char>(byte) < 128 ? std::string{byte} : '\0' + to_hex({&byte, 1});
  return text;
}

std::string from_ascii(std::string text) {
  for (size_t at = text.find('\0'); at != std::string::npos; at = text.find('\0', at + 1))
    text.replace(at, 3, 1, static_cast<char>(parse_integer<int>(text.substr(at + 1, 2), 16).value_or(0)));
  return text;
}

std::string state_of_place(const fs::path& place, FileHashes& hashes) {
  std::string state;
  for (const auto& file : files_of_place(place).value_or(Paths{})) {
    std::error_code gone;
    const uintmax_t size = fs::file_size(file, gone);
    const auto time = fs::last_write_time(file, gone).time_since_epoch().count();
    std::string content = fmt::format(" {} {}", size, time);
    // Others may be writing and removing files there.
    if (size <= largest_hashed_file) findings_of([&] { content = hashes.of(file); });
    state += file.string() + content;
  }
  return hash_text(state);
}

std::string state_of(Kind kind, const std::string& subject, FileHashes& hashes) {
  switch (kind) {
    case Kind::file:
      return hashes.of(subject);
    case Kind::exists:
      return is_folder(subject) ? "directory" : (is_file(subject) ? "file" : "missing");
    case Kind::glob:
      return hash_of_names(glob_files("/", subject, holds_no_inputs));
    case Kind::listing:
      return hash_of_names(list_directory(subject));
    case Kind::variable:
      return hash_text(Json(environment_value(subject)).dump());
    case Kind::revision:
      return git::state_of(subject);
    case Kind::guess:
      return "";
    case Kind::mode:
      return is_file(subject) ? std::to_string(static_cast<int>(fs::status(subject).permissions())) : "missing";
    case Kind::place:
      return state_of_place(subject, hashes);
  }
  throw std::logic_error("an observation of no known kind");
}

}  // namespace

bool is_work_directory(const fs::path& directory) { return is_file(directory / work_directory_marker); }

bool holds_no_inputs(const fs::path& directory) {
  // CI keeps a compiler's cache inside the checkout.
  const bool is_a_cache =
      directory == environment_value("CCACHE_DIR").value_or("") || is_file(directory / "CACHEDIR.TAG");
  return is_a_cache || has({".git", ".libs", ".ccache"}, directory.filename().string()) || is_work_directory(directory);
}

std::set<fs::path> watchable(std::set<fs::path> wanted) {
  const Paths busy{"/",
                   "/tmp",
                   "/dev",
                   "/proc",
                   "/sys",
                   environment_value("TMPDIR").value_or("/"),
                   environment_value("HOME").value_or("/")};
  std::erase_if(wanted, [&](const fs::path& directory) {
    return !is_folder(directory) || is_work_directory(directory) || std::ranges::count(busy, directory) > 0;
  });
  return wanted;
}

std::optional<Paths> files_of_place(const fs::path& place) {
  if (!is_folder(place)) return Paths{place};
  Paths files;
  size_t entries = 0;
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(place, fs::directory_options::skip_permission_denied, unreadable);
       !unreadable && entry != fs::end(entry); entry.increment(unreadable)) {
    if (++entries > most_entries_of_a_place) return std::nullopt;
    if (is_file(*entry))
      files.push_back(*entry);
    else if (holds_no_inputs(*entry) || entry->path().filename() == "__pycache__")
      entry.disable_recursion_pending();
  }
  std::ranges::sort(files);
  return files;
}

void Observations::add(Kind kind, const std::string& subject, FileHashes& hashes) {
  auto& states = states_.at(static_cast<size_t>(kind));
  if (!states.contains(subject)) states[subject] = state_of(kind, subject, hashes);
}

void Observations::add(const ReadWatch::Accesses& accesses, FileHashes& hashes) {
  for (const auto& directory : accesses.unwatched) add(Kind::guess, directory, hashes);
  for (const auto& file : accesses.read) add(Kind::file, file, hashes);
  add_names_beside(accesses.read, accesses.listed, hashes);
  add_walked_directories(accesses, hashes);
}

void Observations::add_walked_directories(const ReadWatch::Accesses& accesses, FileHashes& hashes) {
  const auto was_taken = [&](const fs::path& entry) {
    return accesses.read.contains(entry) || accesses.listed.contains(entry);
  };
  // A root is often a project's top directory, which every stage lists.
  std::set<fs::path> walked;
  for (const auto& file : accesses.read) {
    fs::path directory = file.parent_path();
    if (file.has_extension() && accesses.listed.contains(directory) && !accesses.roots.contains(directory))
      add(Kind::glob, directory / "*" / ("*" + file.extension().string()), hashes);
    while (accesses.listed.contains(directory) && walked.insert(directory).second) directory = directory.parent_path();
  }
  // A directory comes before those in it. Of one that was taken whole, even an empty subdirectory counts.
  std::set<fs::path> whole;
  for (const auto& directory : accesses.listed) {
    if (!walked.contains(directory) && !whole.contains(directory.parent_path())) continue;
    if (!std::ranges::all_of(list_directory(directory), was_taken)) continue;
    whole.insert(directory);
    add(Kind::listing, directory, hashes);
  }
}

void Observations::add_names_beside(const std::set<fs::path>& files, const std::set<fs::path>& listed,
                                    FileHashes& hashes) {
  std::set<fs::path> patterns;
  for (const auto& file : files) {
    if (listed.contains(file.parent_path())) patterns.insert(file.parent_path() / ("*" + file.extension().string()));
  }
  for (const auto& pattern : patterns) {
    // A project's top directory also gathers logs and results, which say nothing about its inputs.
    if (pattern.has_extension() || std::ranges::none_of(list_directory(pattern.parent_path()), is_folder))
      add(Kind::glob, pattern, hashes);
  }
}

void Observations::add_names_like(const std::set<fs::path>& files, const std::set<fs::path>& listed,
                                  FileHashes& hashes) {
  const auto& globs = states_.at(static_cast<size_t>(Kind::glob));
  std::map<fs::path, Strings> by_extension;
  for (const auto& file : files) {
    if (listed.contains(file.parent_path()) && !globs.contains(file.parent_path() / "*"))
      by_extension[file.parent_path() / ("*" + file.extension().string())].push_back(file.filename());
  }
  for (const auto& [pattern, names] : by_extension) {
    // So many files were chosen by their extension or their directory.
    if (names.size() > most_stems) continue;
    for (const auto& name : names) {
      for (const auto& other : other_patterns_for(name)) add(Kind::glob, pattern.parent_path() / other, hashes);
    }
  }
}

void Observations::add(const Observations& more) {
  for (size_t kind = 0; kind < states_.size(); ++kind)
    states_.at(kind).insert(more.states_.at(kind).begin(), more.states_.at(kind).end());
}

Observations Observations::without(const fs::path& directory) const {
  Observations rest = *this;
  for (auto& states : rest.states_)
    std::erase_if(states, [&](const auto& entry) { return is_within(entry.first, directory); });
  return rest;
}

Observations Observations::only(Kind kind) const {
  Observations part;
  part.states_.at(static_cast<size_t>(kind)) = states_.at(static_cast<size_t>(kind));
  return part;
}

Strings Observations::changed(FileHashes& hashes) const {
  Strings subjects;
  for (size_t index = 0; index < states_.size(); ++index) {
    const auto kind = static_cast<Kind>(index);
    for (const auto& [subject, state] : states_.at(index)) {
      if (state_of(kind, subject, hashes) == state) continue;
      subjects.push_back(kind == Kind::variable ? "$" + subject
                                                : (kind == Kind::revision ? "the git revision" : subject));
    }
  }
  return subjects;
}

Json Observations::to_json() const {
  Json json = Json::object();
  for (size_t kind = 0; kind < states_.size(); ++kind) {
    for (const auto& [subject, state] : states_.at(kind))
      json.member(kind_names.at(kind)).set(to_ascii(subject), state);
  }
  return json;
}

Observations Observations::from_json(const Json& json) {
  Observations result;
  for (size_t kind = 0; kind < kind_names.size(); ++kind) {
    for (auto& [subject, state] : json[kind_names.at(kind)].text_members())
      result.states_.at(kind).emplace(from_ascii(subject), std::move(state));
  }
  return result;
}

std::string describe_changes(const Strings& subjects) {
  Strings names;
  for (const auto& subject : subjects) names.push_back(subject.starts_with('/') ? short_path(subject) : subject);
  return join_some(names, 3) + " changed";
}

}  // namespace pgo
