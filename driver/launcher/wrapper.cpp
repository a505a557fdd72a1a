#include "driver/launcher/wrapper.hpp"

#include "driver/compiler/compiler_call.hpp"
#include "driver/compiler/wrapper_settings.hpp"
#include "driver/launcher/capture.hpp"
#include "driver/util/command.hpp"

namespace pgo {
namespace {

// Run paths are padded to this length, since an install can replace one only with a path that is no longer.
constexpr size_t room_in_a_run_path = 400;

fs::path whole(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

class Wrapper {
 public:
  Wrapper(const Strings& compiler, const CompilerCall& call, WrapperSettings settings)
      : compiler_(compiler), call_(call), settings_(std::move(settings)) {}

  // Parts of a project may configure while it builds, and a Makefile may try the compiler out.
  bool is_part_of_the_build() const {
    const fs::path output = call_.output.empty() ? call_.object_of(call_.sources.at(0)) : call_.output;
    return is_within(whole(output), settings_.build) && !output.filename().string().starts_with("conftest") &&
           std::ranges::none_of(call_.sources, [](const fs::path& source) { return source.stem() == "conftest"; });
  }

  int run() const {
    if (call_.action == CompilerCall::Action::precompile)
      replace_process(concatenated({compiler_, settings_.yielding_flags, call_.words, compile_flags()}));
    for (const auto& source : call_.sources) {
      const std::string object = call_.object_of(source);
      const Strings arguments =
          concatenated({settings_.yielding_flags, call_.compile_arguments(source, object, compile_flags())});
      log(object, source, arguments);
      const Strings command = concatenated({settings_.compile_launcher, compiler_, arguments});
      if (call_.action == CompilerCall::Action::compile && call_.sources.size() == 1) replace_process(command);
      const Captured result = capture(command);
      fmt::print(stderr, "{}{}", result.output, result.messages);
      if (result.status != 0) return result.status;
    }
    if (call_.action == CompilerCall::Action::compile) return 0;
    const Strings arguments = concatenated({run_paths(), call_.link_arguments(), link_flags()});
    log(call_.output, "", arguments);
    replace_process(concatenated({settings_.link_launcher, compiler_, arguments}));
  }

 private:
  Strings compile_flags() const {
    const bool is_pic = has(call_.words, "-fPIC") || has(call_.words, "-fpic") || has(call_.words, "-shared");
    return concatenated({settings_.compile_flags, is_pic ? Strings{} : settings_.program_flags});
  }

  Strings link_flags() const {
    Strings flags = settings_.link_flags;
    if (has(call_.words, "-r") || has(call_.words, "-Wl,-r"))
      std::erase_if(
          flags, [](const std::string& flag) { return !flag.starts_with("-flto") && !flag.starts_with("-fuse-ld="); });
    else if (!has(call_.words, "-shared") && has(settings_.programs, fs::path(call_.output).filename().string()))
      append(flags, settings_.program_link_flags);
    else if (!has(call_.words, "-shared") && has(settings_.program_flags, "-fno-pie"))
      flags.emplace_back("-no-pie");
    return flags;
  }

  // The directories of the project's own shared libraries that the link names.
  std::set<fs::path> library_directories() const {
    Paths libraries;
    Paths searched;
    Strings names;
    for (size_t i = 0; i < call_.words.size(); ++i) {
      const std::string& word = call_.words[i];
      const std::string value = word.size() == 2 && i + 1 < call_.words.size()
                                    ? call_.words[i + 1]
                                    : word.substr(std::min<size_t>(2, word.size()));
      if (word.starts_with("-L"))
        searched.emplace_back(value);
      else if (word.starts_with("-l"))
        names.push_back(value.starts_with(':') ? value.substr(1) : "lib" + value + ".so");
      else if (contains(fs::path(word).filename().string(), ".so") && word != call_.output && !word.ends_with(".o"))
        libraries.emplace_back(word);
    }
    for (const auto& directory : searched) {
      for (const auto& name : names) libraries.push_back(directory / name);
    }
    std::set<fs::path> directories;
    for (const auto& library : libraries) {
      if (is_file(library) && is_within(whole(library), settings_.build))
        directories.insert(whole(library).parent_path());
    }
    return directories;
  }

  // Without these run paths, a program in the build tree would load the system's library of the same name.
  Strings run_paths() const {
    Strings flags;
    for (const auto& directory : library_directories()) {
      std::string entry = "$ORIGIN/" + directory.lexically_relative(whole(call_.output).parent_path()).string();
      while (flags.empty() && entry.size() < room_in_a_run_path) entry += "/.";
      append(flags, {"-Xlinker", "-rpath=" + entry.append(run_path_mark)});
    }
    return flags;
  }

  void log(const fs::path& output, const fs::path& source, const Strings& arguments) const {
    const Json entry = Json::object({{"directory", fs::current_path()},
                                     {"output", whole(output)},
                                     {"file", source.empty() ? fs::path() : resolve(fs::current_path(), source)},
                                     {"arguments", concatenated({{compiler_.back()}, arguments})}});
    append_file(settings_.log, entry.dump() + "\n");
  }

  const Strings& compiler_;
  const CompilerCall& call_;
  WrapperSettings settings_;
};

}  // namespace

int wrap_compiler(const Strings& compiler, const Strings& arguments) {
  const CompilerCall call(arguments);
  const std::string settings = environment_value(wrapper_variable).value_or("");
  // A compiler cache on PATH may call the wrapper again.
  unsetenv(wrapper_variable);
  if (!settings.empty() && call.action != CompilerCall::Action::other) {
    const Wrapper wrapper(compiler, call, WrapperSettings::from_json(load_json(settings)));
    if (wrapper.is_part_of_the_build()) return wrapper.run();
  }
  replace_process(concatenated({compiler, arguments}));
}

}  // namespace pgo
