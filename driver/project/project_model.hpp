// What a project builds, in terms that hold for every build system.
#pragma once

#include <map>
#include <set>

#include "driver/model/tree.hpp"
#include "driver/util/files.hpp"

namespace pgo {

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

// Of a C or C++ file.
struct CompileCommand {
  fs::path source;
  fs::path object;
  Strings arguments;
  fs::path directory = {};
  std::string target = {};  // empty where the build system does not tell

  // The source's path as the launcher gives it to the compiler. A generated file is named from the build directory, as
  // in "./parser.c". Profiles and bitcode hold that name, which is then the same in every build.
  std::string name_for_compiler(const fs::path& build) const;
};
using CompileCommands = std::vector<CompileCommand>;

struct ProjectModel {
  std::map<std::string, Target> targets = {};
  std::vector<InstallRule> install_rules = {};
  CompileCommands compiles = {};
  // Building will show more targets and compiles.
  bool is_partial = false;
  // What builds within the build have linked.
  std::vector<Binary> more_binaries = {};
  // The objects that a step reads other than to link them.
  std::set<fs::path> inspected_objects = {};

  // The targets that one depends on, also through static libraries.
  Strings dependencies_of(const std::string& name) const;
};

// From the compile_commands.json that every build leaves in its directory.
CompileCommands read_compile_commands(const fs::path& build);

// Whether a source has the assembler read a file, which no depfile lists.
bool has_assembler_include(const fs::path& file, std::string_view text);
bool is_c_family_source(const fs::path& file);
// Also any other file that is commonly included.
bool is_header(const fs::path& file);
inline bool is_source_or_header(const fs::path& file) { return is_c_family_source(file) || is_header(file); }

}  // namespace pgo
