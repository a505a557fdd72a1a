// What the compiler wrapper saw of a build.
#pragma once

#include "driver/compiler/wrapper_settings.hpp"
#include "driver/project/project_model.hpp"

namespace pgo {

// It has the latest command for each output.
class WrapperLog {
 public:
  explicit WrapperLog(const fs::path& stage_directory);

  // Programs go by their file names, and shared libraries as "libfoo", unless `wanted` has "foo" or the like.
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

  fs::path objects_;
  CompileCommands compiles_;
  std::set<std::string> kept_;
  std::map<fs::path, Link> links_;
};

}  // namespace pgo
