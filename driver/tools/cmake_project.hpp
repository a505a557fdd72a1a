// What CMake says about a configured project, through its File API and compile_commands.json.
#pragma once

#include <map>
#include <set>

#include "driver/util/files.hpp"

namespace pgo::cmake {

struct Target {
  enum class Type : uint8_t { executable, shared_library, other };
  std::string name;
  Type type = Type::other;
  fs::path file;
  Strings dependencies;
  Strings link_flags;
  // A static or an object library, whose code ends up in what links it.
  bool is_linked_in = false;
  std::set<std::string> sources;
  // The directories that it is installed into, as the project wrote them.
  Paths destinations;
  // Where it is defined, from the top of the source and of the build.
  fs::path source_directory;
  fs::path build_directory;

  bool is_static_library() const { return is_linked_in && file.extension() == ".a"; }
};

struct InstallRule {
  std::string component;
  std::string target;  // what must be built first, if anything
  Paths sources;       // the files and directories that are copied otherwise
};

struct Codemodel {
  std::map<std::string, Target> targets;
  std::vector<InstallRule> install_rules;
  // The project's files that CMake says it read, and its own modules.
  Paths list_files;
  bool has_external_projects = false;

  // The targets that one depends on, also through static libraries.
  Strings dependencies_of(const std::string& name) const;
};

// Before configuring.
void request_description(const fs::path& build);
// Throws build-failed if there is no answer.
Codemodel read_codemodel(const fs::path& build);

// The entries of CMakeCache.txt.
struct CacheEntry {
  std::string value;
  std::string help;
};
std::map<std::string, CacheEntry> read_cache(const fs::path& build);

struct CompileCommand {
  fs::path source;
  fs::path object;
  Strings arguments;

  // Told by the object's directory.
  std::string target() const;
  // The source's path as the launcher gives it to clang. A generated file is named from the build directory, as in
  // "./parser.c". Its bitcode holds that name, so it is then the same in every build, and can be shared.
  std::string name_for_clang(const fs::path& build) const;
};

// For C and C++ files only.
std::vector<CompileCommand> read_compile_commands(const fs::path& build);
bool is_c_family_source(const fs::path& file);
// Also any other file that is commonly included.
bool is_header(const fs::path& file);

}  // namespace pgo::cmake
