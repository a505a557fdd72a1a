// Notices a new header that the compiler would find in place of one that it has read.
//
// A compiler reports the headers that it found, and not the places where it looked in vain. So this lists every file in
// the include directories that bears the name of a header in use. A new one among them may shadow that header.
#pragma once

#include <set>

#include "driver/project/project_model.hpp"
#include "driver/util/json.hpp"

namespace pgo {

Strings include_directories_of(const CompileCommands& commands);

class HeaderSearch {
 public:
  HeaderSearch() = default;
  // `read` are the files that the compiles read, and `probed` the names that they asked __has_include for.
  HeaderSearch(const Strings& include_directories, const Strings& read, const Strings& probed);

  // The files with such a name that have appeared since.
  Strings find_new() const;
  // Those that have arrived since this `change_time`. It is for compiles that ran before the search was made.
  Strings arrived_since(int64_t time) const;
  void add(const HeaderSearch& other);

  // It is kept beside the build directory.
  void save(const fs::path& build) const;
  static HeaderSearch load(const fs::path& build);

 private:
  std::set<std::string> find_namesakes() const;

  std::set<std::string> roots_;
  // Each part of each header's path, since an #include may name directories too.
  std::set<std::string> names_;
  std::set<std::string> found_;
};

}  // namespace pgo
