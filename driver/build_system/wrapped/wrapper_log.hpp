// What the compiler wrapper saw of a build.
#pragma once

#include "driver/compiler/wrapper_settings.hpp"
#include "driver/project/project_model.hpp"

namespace pgo {

inline constexpr const char* every_static_library = "*.a";

// It has the latest command for each output.
class WrapperLog {
 public:
  explicit WrapperLog(const fs::path& stage_directory);

  // Programs go by their file names, and shared libraries as "libfoo", unless `wanted` has "foo" or the like.
  // A static library is a target only if `wanted` has its file name, or `every_static_library`.
  ProjectModel project(const Strings& wanted) const;
  // The sources and headers of the compiles, and the files that links took or looked for.
  std::set<std::string> compile_inputs() const;
  std::set<std::string> link_inputs() const;

  void write_compile_database(const fs::path& build) const;
  // Those that this build did not ask for.
  void remove_other_objects() const;

 private:
  struct Link {
    fs::path directory;
    Strings arguments;
  };

  void add_static_libraries(const Strings& wanted, ProjectModel& project) const;

  fs::path build_;
  fs::path objects_;
  CompileCommands compiles_;
  std::set<std::string> kept_;
  std::map<fs::path, Link> links_;
};

}  // namespace pgo
