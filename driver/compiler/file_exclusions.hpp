// How excluded files get other flags than the rest of their target.
//
// The rules lie in a file that the launcher reads. So the build's commands stay as they are when the rules change, and
// only the files that are treated differently are compiled again.
#pragma once

#include <optional>
#include <set>

#include "driver/recipe/exclusions.hpp"

namespace pgo {

struct Treatment {
  bool without_lto = false;
  // Neither instrumented, nor compiled with a profile.
  bool without_profile = false;
  std::optional<uint64_t> pass_limit = {};
  // It is compiled as in a plain build, so that all builds can share its object.
  bool is_build_tool = false;

  bool operator==(const Treatment&) const = default;
  void apply_to(Strings& compile_command) const;
};

class FileExclusions {
 public:
  // A relative pattern starts at the source directory, or at the build directory for a generated file.
  FileExclusions(const Exclusions& exclusions, const fs::path& source, const fs::path& build);
  // A missing file excludes nothing.
  static FileExclusions load(const fs::path& file);
  std::string to_text() const;

  Treatment treatment_of(const fs::path& file) const;
  // How a pattern would name the file.
  std::string name_of(const fs::path& file) const;
  // The patterns that match none of the files.
  Strings unmatched(const Paths& files) const;

 private:
  class Patterns {
   public:
    void add(const std::string& pattern);
    // Those that match a file with these names.
    Strings matching(const Strings& names) const;
    const std::set<std::string>& all() const { return all_; }

   private:
    std::set<std::string> all_;
    Strings with_wildcards_;
  };

  FileExclusions() = default;
  Strings names_of(const fs::path& file) const;

  fs::path source_;
  fs::path build_;
  Patterns lto_;
  Patterns profile_;
  Patterns passes_;
  Patterns build_tools_;
  uint64_t pass_limit_ = 0;
};

}  // namespace pgo
