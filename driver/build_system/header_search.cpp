#include "driver/build_system/header_search.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "driver/model/observations.hpp"
#include "driver/project/compiler_call.hpp"

namespace pgo {
namespace {

// No #include names more directories than this, and links may lead in a circle.
constexpr int deepest_include = 6;

fs::path file_of(const fs::path& build) { return build.parent_path() / "headers.json"; }

Json as_json(const std::set<std::string>& set) { return Strings(set.begin(), set.end()); }

std::set<std::string> as_set(const Json& list) {
  const Strings texts = list.texts();
  return {texts.begin(), texts.end()};
}

// A new entry would have changed its time of modification too.
bool was_moved_since(const fs::path& directory, int64_t time) {
  struct stat info{};
  return stat(directory.c_str(), &info) == 0 && change_time(directory) > time &&
         (info.st_mtim.tv_sec * 1'000'000'000) + info.st_mtim.tv_nsec <= time;
}

}  // namespace

Strings include_directories_of(const CompileCommands& commands) {
  std::set<std::pair<std::string, std::string>> as_written;
  for (const auto& command : commands) {
    for (const char* option : {"-I", "-isystem", "-iquote"}) {
      for (const auto& directory : values_of(command.arguments, option))
        as_written.emplace(command.directory, directory);
    }
  }
  Strings directories{"/usr/local/include"};
  for (const auto& [from, directory] : as_written) directories.push_back(resolve(from, directory));
  return directories;
}

HeaderSearch::HeaderSearch(const Strings& include_directories, const Strings& read, const Strings& probed)
    : roots_(include_directories.begin(), include_directories.end()) {
  const auto add_names = [&](std::string_view path) {
    for (const auto part : split(path, '/')) names_.emplace(part);
  };
  for (const auto& file : read) {
    // #include "x.h" looks beside the file that says it.
    if (!file.starts_with("/usr/")) roots_.insert(file.substr(0, file.rfind('/')));
    add_names(file);
  }
  for (const auto& name : probed) add_names(name);
  found_ = find_namesakes();
}

std::set<std::string> HeaderSearch::find_namesakes() const {
  std::set<std::string> files;
  std::set<std::string> visited = roots_;
  Strings level(roots_.begin(), roots_.end());
  for (int depth = 0; depth <= deepest_include; ++depth) {
    for (const auto& directory : std::exchange(level, {})) {
      std::error_code unreadable;
      for (const auto& entry : fs::directory_iterator(directory, unreadable)) {
        const std::string& path = entry.path().native();
        if (!names_.contains(path.substr(path.rfind('/') + 1))) continue;
        if (entry.is_directory(unreadable)) {
          if (!is_work_directory(entry) && visited.insert(path).second) level.push_back(path);
        } else if (entry.path().has_extension() || !is_program(entry)) {
          // Programs are skipped: one often has the same name as an include directory of its project.
          files.insert(path);
        }
      }
    }
  }
  return files;
}

Strings HeaderSearch::find_new() const {
  Strings fresh;
  std::ranges::set_difference(find_namesakes(), found_, std::back_inserter(fresh));
  return fresh;
}

Strings HeaderSearch::arrived_since(int64_t time) const {
  const auto has_arrived = [&](fs::path path) {
    if (change_time(path) > time) return true;
    while (!roots_.contains(path) && path.has_relative_path()) {
      path = path.parent_path();
      if (was_moved_since(path, time)) return true;
    }
    return false;
  };
  Strings files;
  std::ranges::copy_if(found_, std::back_inserter(files), has_arrived);
  return files;
}

void HeaderSearch::add(const HeaderSearch& other) {
  roots_.insert(other.roots_.begin(), other.roots_.end());
  names_.insert(other.names_.begin(), other.names_.end());
  found_ = find_namesakes();
}

void HeaderSearch::save(const fs::path& build) const {
  write_file(file_of(build),
             Json::object({{"roots", as_json(roots_)}, {"names", as_json(names_)}, {"found", as_json(found_)}}).dump());
}

HeaderSearch HeaderSearch::load(const fs::path& build) {
  const Json json = load_json(file_of(build));
  HeaderSearch search;
  search.roots_ = as_set(json["roots"]);
  search.names_ = as_set(json["names"]);
  search.found_ = as_set(json["found"]);
  return search;
}

}  // namespace pgo
