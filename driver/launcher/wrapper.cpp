// The compiler wrapper.
#include <set>

#include "driver/compiler/file_exclusions.hpp"
#include "driver/compiler/kept_object.hpp"
#include "driver/compiler/wrapper_settings.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/formats/gcov.hpp"
#include "driver/launcher/capture.hpp"
#include "driver/launcher/launcher.hpp"
#include "driver/project/compiler_call.hpp"
#include "driver/project/project_model.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/util/command.hpp"
#include "driver/util/hash.hpp"

namespace pgo {
namespace {

fs::path whole(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

// Whether the option has a compile use files that no depfile lists.
bool reads_or_writes_more(const std::string& option) {
  const auto starts = [&](const char* start) { return option.starts_with(start); };
  return std::ranges::any_of(std::array{"-fmodule", "-fprebuilt-module", "-fplugin", "-save-temps", "-fdump",
                                        "-fstack-usage", "-MJ", "-Wa,", "-specs", "-include-pch", "@"},
                             starts);
}

// -MMD would leave out the headers of an SDK.
Strings with_system_headers(Strings command) {
  for (auto& word : command)
    word = word == "-MMD" || word.starts_with("-Wp,-MMD,") ? replace_all(word, "-MMD", "-MD") : word;
  return command;
}

Paths files_in(const fs::path& depfile) {
  Paths files;
  for (const auto& file : parse_depfile(read_if_exists(depfile))) files.push_back(resolve(fs::current_path(), file));
  return files;
}

class Wrapper {
 public:
  Wrapper(const Strings& compiler, const CompilerCall& call, WrapperSettings settings)
      : compiler_(compiler), call_(call), settings_(std::move(settings)) {}

  // Parts of a project may configure while it builds, and a Makefile may try the compiler out.
  bool is_part_of_the_build() const {
    const fs::path output = call_.output.empty() ? call_.object_of(call_.sources.at(0)) : call_.output;
    return is_ours(output) && !output.filename().string().starts_with("conftest") &&
           std::ranges::none_of(call_.sources, [](const fs::path& source) { return source.stem() == "conftest"; });
  }

  int run() const {
    if (call_.action == CompilerCall::Action::precompile) return precompile();
    for (const auto& source : call_.sources) {
      if (const int status = compile(source); status != 0) return status;
    }
    if (call_.action == CompilerCall::Action::compile) {
      // Without -o, each input gets an object of its own, whatever its language.
      Strings others = call_.other_inputs;
      // As from "$(CC) -c $^", where nobody means to precompile them.
      std::erase_if(others, [](const fs::path& file) { return is_header(file); });
      if (others.empty() || !call_.output.empty()) return 0;
      replace_process(concatenated({compiler_, call_.options, {"-c"}, others}));
    }
    const Strings arguments = concatenated({run_paths(), call_.link_arguments(), link_flags()});
    log(call_.output, "", "", arguments);
    replace_process(concatenated({settings_.link_launcher, compiler_, arguments}));
  }

 private:
  bool is_ours(const fs::path& file) const {
    return is_within(whole(file), settings_.directory / "build") ||
           is_within(whole(file), settings_.directory / "source");
  }

  // The depfile of a compile that uses a precompiled header leaves out all that is in it.
  int precompile() const {
    const std::string own_depfile = call_.depfile_of(call_.output);
    const std::string depfile = own_depfile.empty() ? call_.output + ".pgo-driver.d" : own_depfile;
    Strings command = with_system_headers(concatenated({compiler_, yielding_flags(), call_.words, compile_flags()}));
    if (own_depfile.empty()) append(command, {"-MD", "-MF", depfile});
    const int status = capture(command).pass_on();
    for (const auto& file : files_in(depfile)) append_file(settings_.precompiled_inputs(), file.string() + "\n");
    if (own_depfile.empty()) fs::remove(depfile);
    return status;
  }

  int compile(const std::string& source) const {
    const std::string object = call_.object_of(source);
    const Strings arguments =
        concatenated({yielding_flags(), call_.compile_arguments(source, object, compile_flags())});
    Strings command = concatenated({settings_.compile_launcher, compiler_, arguments});
    // A Makefile may export variables that the compiler reads.
    const std::string variables = inherited_search_paths() + environment_value("SOURCE_DATE_EPOCH").value_or("");
    Strings identity = concatenated({{settings_.identity + variables, fs::current_path()}, command});
    FileExclusions::load(settings_.directory / "exclusions.txt").treatment_of(fs::absolute(source)).apply_to(identity);
    const std::string key = hash_text(Json(identity).dump()).substr(0, 32);
    log(object, source, key, arguments);
    const int64_t start = change_time(settings_.log());
    const KeptObject kept(settings_.objects() / key);
    if (kept.restore(!settings_.renews_times)) return 0;

    const std::string own_depfile = call_.depfile_of(object);
    const std::string depfile = own_depfile.empty() ? object + ".pgo-driver.d" : own_depfile;
    command = with_system_headers(command);
    if (own_depfile.empty()) command.insert(command.end() - 4, {"-MD", "-MF", depfile});
    Paths outputs{whole(object), whole(depfile), whole(function_list_of(object))};
    for (const char* ending : {".gcno", ".gcid", ".dwo"}) outputs.emplace_back(gcov_name_of(whole(object), ending));
    if (fs::path(object).extension() != ".o") outputs.push_back(whole(object).replace_extension(".dwo"));
    for (const auto& output : outputs) fs::remove(output);

    if (const int status = capture(command).pass_on(); status != 0) return status;
    Paths inputs{whole(source)};
    append(inputs, files_in(depfile));
    const std::string precompiled = read_if_exists(settings_.precompiled_inputs());
    const auto listed = split_lines(precompiled);
    for (const auto file : std::set(listed.begin(), listed.end())) inputs.emplace_back(file);
    const bool can_be_kept = is_file(depfile) && std::ranges::none_of(call_.options, reads_or_writes_more);
    if (own_depfile.empty()) fs::remove(depfile);
    kept.keep(can_be_kept ? outputs : Paths{}, inputs, start);
    return 0;
  }

  Strings yielding_flags() const {
    return concatenated({settings_.plan.yielding(InjectedFlag::Unless::prefix_map),
                         settings_.plan.yielding(InjectedFlag::Unless::debug_info)});
  }

  Strings compile_flags() const {
    const bool is_pic = has(call_.words, "-fPIC") || has(call_.words, "-fpic") || has(call_.words, "-shared");
    return concatenated(
        {settings_.plan.compile_arguments(),
         is_pic ? Strings{}
                : settings_.plan.arguments(InjectedFlag::Step::compile, {InjectedFlag::Reach::executables})});
  }

  Strings link_flags() const {
    using enum InjectedFlag::Reach;
    const FlagPlan& plan = settings_.plan;
    Strings flags = plan.arguments(InjectedFlag::Step::link, {all, trained});
    if (has(call_.words, "-r") || has(call_.words, "-Wl,-r")) {
      std::erase_if(flags, [](const std::string& flag) {
        return !flag.starts_with("-flto") && !has({"-ffat-lto-objects", "-fuse-ld=lld", "-Qunused-arguments"}, flag);
      });
      return flags;
    }
    if (has(call_.words, "-shared")) return flags;
    const bool is_named = has(plan.programs, fs::path(call_.output).filename().string());
    return concatenated(
        {flags, plan.arguments(InjectedFlag::Step::link, {executables, is_named ? programs : executables})});
  }

  // To the project's own shared libraries that the link names. Without these run paths, a program in the build tree
  // would load the system's library of the same name.
  Strings run_paths() const {
    std::set<fs::path> directories;
    for (const fs::path file : call_.possible_link_inputs()) {
      const bool is_library = contains(file.filename().string(), ".so") && file.extension() != ".o";
      if (is_library && is_file(file) && is_ours(file)) directories.insert(whole(file).parent_path());
    }
    Strings flags;
    for (const auto& directory : directories) {
      const std::string way = directory.lexically_relative(whole(call_.output).parent_path());
      append(flags, {"-Xlinker", fmt::format("-rpath=$ORIGIN/{}{}", way, run_path_mark)});
    }
    return flags;
  }

  void log(const fs::path& output, const fs::path& source, const std::string& key, const Strings& arguments) const {
    const Json entry = Json::object({{"directory", fs::current_path()},
                                     {"output", whole(output)},
                                     {"file", source.empty() ? fs::path() : resolve(fs::current_path(), source)},
                                     {"kept", key},
                                     {"arguments", concatenated({{compiler_.back()}, arguments})}});
    append_file(settings_.log(), entry.dump() + "\n");
  }

  const Strings& compiler_;
  const CompilerCall& call_;
  WrapperSettings settings_;
};

}  // namespace

int wrap_compiler(const fs::path& settings, const Strings& compiler, const Strings& arguments) {
  const CompilerCall call(expand_response_files(arguments));
  if (is_file(settings) && call.action != CompilerCall::Action::other) {
    const Wrapper wrapper(compiler, call, WrapperSettings::from_json(load_json(settings)));
    if (wrapper.is_part_of_the_build()) return wrapper.run();
  }
  replace_process(concatenated({compiler, arguments}));
}

}  // namespace pgo
