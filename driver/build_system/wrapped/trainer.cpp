#include "driver/build_system/wrapped/trainer.hpp"

#include "driver/build_system/header_search.hpp"
#include "driver/formats/elf.hpp"

namespace pgo {
namespace {

std::vector<Target> trained_libraries(const TargetSpec& wanted, const ProjectModel& project) {
  Strings names;
  for (const auto& name : wanted.build) {
    if (!project.targets.contains(name) || project.targets.at(name).type == Target::Type::executable) continue;
    for (const auto& library : concatenated({{name}, project.dependencies_of(name)})) add_once(names, library);
  }
  if (names.empty()) {
    throw Failure(wanted.build_at.complaint("no library that the project builds is among the targets of the trainer",
                                            R"(Name a shared library as "libfoo", and a static one as "libfoo.a".)"));
  }
  std::vector<Target> libraries;
  for (const auto& name : names) libraries.push_back(project.targets.at(name));
  return libraries;
}

// A project's header may share its name with one of the system's, so the places of its sources come last.
Strings include_flags(const BuildSpec& spec, const CompileCommands& compiles) {
  Strings flags;
  for (const auto& directory : include_directories_of(compiles)) add_once(flags, "-I" + directory);
  add_once(flags, "-idirafter" + spec.source.string());
  for (const auto& command : compiles) add_once(flags, "-idirafter" + command.source.parent_path().string());
  return flags;
}

// The loader looks for a library by its soname, which many builds leave to the install.
void link_sonames(const std::vector<Target>& libraries, const fs::path& directory) {
  for (const auto& library : libraries) {
    if (library.is_static_library()) continue;
    const std::string soname = require_elf(library.file).soname;
    fs::create_symlink(library.file.lexically_relative(directory),
                       directory / (soname.empty() ? library.file.filename() : fs::path(soname)));
  }
}

// By its bare name, since a library without a soname would be recorded with its whole path.
Strings link_flags(const std::vector<Target>& libraries) {
  Strings flags{"-Wl,--no-as-needed", "-Wl,-rpath,$ORIGIN"};
  for (const auto& library : libraries)
    append(flags, {"-L" + library.file.parent_path().string(), "-l:" + library.file.filename().string()});
  return concatenated({flags, {"-Wl,--as-needed", "-lm"}});
}

}  // namespace

void build_trainer(const BuildSite& site, const ProjectModel& project, const fs::path& build) {
  const std::vector<Target> libraries = trained_libraries(site.spec.targets, project);
  const fs::path directory = fresh_directory(build / trainer_directory);
  link_sonames(libraries, directory);
  // The shell adds the user's flags, as a Makefile would.
  const auto run = [&](const char* command, const Strings& arguments) {
    site.require("trainer", concatenated({{"sh", "-c", command, "sh"}, arguments}));
  };
  Strings objects;
  for (const auto& source : site.spec.trainer) {
    objects.push_back(directory / fmt::format("{}.o", objects.size()));
    run(source.extension() == ".c" ? R"(cc -O2 $CPPFLAGS $CFLAGS "$@")" : R"(c++ -O2 $CPPFLAGS $CXXFLAGS "$@")",
        concatenated({include_flags(site.spec, project.compiles), {"-c", source, "-o", objects.back()}}));
  }
  run(R"(c++ "$@" $LDFLAGS $LIBS)",
      concatenated({objects, {"-o", directory / trainer_directory}, link_flags(libraries)}));
}

}  // namespace pgo
