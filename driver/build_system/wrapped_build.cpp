#include "driver/build_system/wrapped_build.hpp"

#include "driver/build_system/injection.hpp"
#include "driver/build_system/source_files.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

class Builder {
 public:
  Builder(const BuildSpec& spec, const Workspace& workspace)
      : spec_(spec),
        workspace_(workspace),
        system_(build_system(spec.system)),
        settings_(wrapper_settings(spec.code, workspace)),
        site_{spec, settings_.build, install_wrapper(spec, workspace), workspace.runner},
        files_(list_source_files(spec.source, workspace.hashes)),
        earlier_(load_json(state_file())) {}

  WrappedBuild run(const std::function<bool(const cmake::CompileCommand&)>& is_outdated) {
    fs::remove(state_file());
    write_if_changed(settings_file(), settings_.to_json().dump(1));
    const bool goes_on = update_earlier_build(is_outdated);
    if (!goes_on) start_afresh();

    ReadWatch watch({compiled_source()}, is_work_directory, workspace_.runner.progress());
    Progress& progress = workspace_.runner.progress();
    workspace_.runner.reporting_to(watch, [&] {
      watch.activity("configuring");
      if (!goes_on) system_.configure(site_);
      // An interrupted build can go on from here, as long as no file changes.
      save_state(false);
      watch.activity("building");
      if (system_.builds_in_source())
        progress.allow_others(true);
      else
        watch.allow_others_until_a_write();
      site_.env[wrapper_variable] = settings_file();
      system_.build(site_);
    });
    for (const auto& file : watch.accesses().read) read_.insert(file.lexically_relative(compiled_source()));
    WrappedBuild result{WrapperLog(settings_.log), {}, system_.install_rules(site_), system_.test_command(site_), {}};
    // The watch sees nothing where the kernel has run out of watches.
    if (read_.empty() || was_interrupted_)
      std::ranges::copy(files_ | std::views::keys, std::inserter(read_, read_.end()));
    save_state(true);
    result.log.write_compile_database(site_.build);
    result.reads = observe(result.install);
    for (const char* name : {"PATH", "CC", "CXX", wrapper_variable}) {
      if (const auto value = site_.env[name]) result.environment[name] = *value;
    }
    return result;
  }

 private:
  fs::path state_file() const { return workspace_.directory / "built.json"; }
  fs::path settings_file() const { return workspace_.directory / "wrapper.json"; }
  fs::path compiled_source() const { return system_.builds_in_source() ? site_.build : spec_.source; }

  std::string compile_key() const {
    std::string tools = spec_.code.as_is ? "" : compiler_identity(workspace_);
    for (const auto& tool : spec_.code.as_is ? cmake::default_tools(spec_.env) : Paths{})
      tools += workspace_.hashes.of(tool);
    return hash_text(Json(std::vector<Json>{tools, cmake::inherited_search_paths(), spec_.source,
                                            to_string(spec_.system), spec_.configure_args, spec_.goals, spec_.defines,
                                            spec_.env, spec_.install_prefix, spec_.launcher, settings_.compile_launcher,
                                            settings_.yielding_flags, settings_.compile_flags, settings_.program_flags,
                                            spec_.code.profile ? workspace_.hashes.of(spec_.code.profile->file) : ""})
                         .dump());
  }

  std::string link_key() const { return hash_text(settings_.to_json().dump()); }

  void save_state(bool is_finished) const {
    write_file(state_file(), Json::object({{"compile", compile_key()},
                                           {"link", link_key()},
                                           {"files", files_},
                                           {"finished", is_finished},
                                           {"read", Strings(read_.begin(), read_.end())}})
                                 .dump());
  }

  void start_afresh() {
    read_.clear();
    was_interrupted_ = false;
    fresh_directory(site_.build);
    fs::remove(settings_.log);
    workspace_.runner.journal(fmt::format("rm -rf {0} && mkdir -p {0}", shell_quote(site_.build.string())));
    if (!system_.builds_in_source()) return;
    for (const auto& [name, state] : files_) copy_source_file(spec_.source, name, site_.build);
    workspace_.runner.journal(fmt::format("# copy the source files of {} there", spec_.source.string()));
  }

  bool is_included_anywhere(const fs::path& file) const {
    return std::ranges::any_of(files_, [&](const auto& entry) {
      // Some projects carry a file that includes all the others, and do not build it.
      if (cmake::is_c_family_source(entry.first) && !read_.contains(entry.first) && !was_interrupted_) return false;
      if (!is_source_or_header(entry.first) || !is_file(spec_.source / entry.first)) return false;
      const std::string text = read_file(spec_.source / entry.first);
      return contains(text, file.filename().string() + "\"") || contains(text, file.filename().string() + ">");
    });
  }

  // libtool keeps a .lo, a .la or a script for each output, and Make rebuilds only if that is removed too.
  static void remove_output(const fs::path& output) {
    fs::remove(output);
    const std::string name = output.filename();
    const fs::path directory =
        output.parent_path().filename() == ".libs" ? output.parent_path().parent_path() : output.parent_path();
    if (output.extension() == ".o")
      fs::remove(directory / output.stem() += ".lo");
    else if (directory != output.parent_path())
      fs::remove(directory / (contains(name, ".so") ? name.substr(0, name.find(".so")) + ".la" : name));
  }

  // Prepares the earlier build for an incremental run. Returns false if it cannot be kept.
  bool update_earlier_build(const std::function<bool(const cmake::CompileCommand&)>& is_outdated) {
    if (earlier_["compile"].text() != compile_key() || !is_folder(site_.build)) return false;
    for (const auto& name : earlier_["read"].texts()) read_.insert(name);
    was_interrupted_ = !earlier_["finished"].boolean();
    const WrapperLog log(settings_.log);
    const SourceFiles before = earlier_["files"].text_members();
    SourceFiles changed;
    std::ranges::set_symmetric_difference(before, files_, std::inserter(changed, changed.end()));
    std::set<fs::path> edited;
    for (const auto& [name, state] : changed) {
      if (!was_interrupted_ && !read_.contains(name) && !is_source_or_header(name)) continue;
      const fs::path file = compiled_source() / name;
      if (!files_.contains(name) || std::ranges::count(log.compiles, file, &cmake::CompileCommand::source) == 0 ||
          is_included_anywhere(name))
        return false;
      edited.insert(file);
    }
    for (const auto& [name, state] : system_.builds_in_source() ? changed : SourceFiles{}) {
      if (files_.contains(name))
        copy_source_file(spec_.source, name, site_.build);
      else
        fs::remove(site_.build / name);
    }
    bool relinks = earlier_["link"].text() != link_key();
    for (const auto& command : log.compiles) {
      if (!edited.contains(command.source) && !(is_outdated && is_outdated(command))) continue;
      remove_output(command.object);
      // Link again too, since the link command may be the one that compiles this file.
      relinks = true;
    }
    for (const auto& [output, arguments] : relinks ? log.links : decltype(log.links){}) remove_output(output);
    return true;
  }

  Observations observe(const InstallRules& install) const {
    Observations reads;
    const bool runs_tests = spec_.code.required.has(Need::test_programs);
    for (const auto& [name, state] : files_) {
      if (read_.contains(name) || install.names.contains(fs::path(name).filename()) ||
          (runs_tests && contains(name, "test")))
        reads.add(Observations::Kind::file, spec_.source / name, workspace_.hashes);
    }
    // A Makefile may take all the sources that it finds, and a new header may hide another.
    for (const char* pattern : {"**/*.[chCS]", "**/*.[ch][px][px]", "**/*.[ch][ch]"})
      reads.add(Observations::Kind::glob, spec_.source / pattern, workspace_.hashes);
    return reads;
  }

  const BuildSpec& spec_;
  const Workspace& workspace_;
  const BuildSystem& system_;
  WrapperSettings settings_;
  BuildSite site_;
  SourceFiles files_;
  Json earlier_;
  // The files that the build read, by their paths from the source directory.
  std::set<std::string> read_;
  // If the last build was interrupted, it is not known what that part read.
  bool was_interrupted_ = false;
};

}  // namespace

WrappedBuild run_wrapped_build(const BuildSpec& spec, const Workspace& workspace,
                               const std::function<bool(const cmake::CompileCommand&)>& is_outdated) {
  WrappedBuild built = Builder(spec, workspace).run(is_outdated);
  if (!built.log.compiles.empty() || spec.system != SystemKind::make || spec.defines.contains("CC")) return built;
  // The Makefile names its compiler by a path, and only the command line overrides that.
  BuildSpec forced = spec;
  forced.defines.insert({{"CC", "cc"}, {"CXX", "c++"}});
  return Builder(forced, workspace).run(is_outdated);
}

}  // namespace pgo
