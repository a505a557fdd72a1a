// What a report to LLVM needs: the inputs of the faulty step, and a script that repeats it with LLVM's tools alone.
#include "driver/build_system/build_system.hpp"
#include "driver/compiler/file_exclusions.hpp"
#include "driver/diagnosis/repeat_script.hpp"
#include "driver/diagnosis/steps.hpp"
#include "driver/project/compiler_call.hpp"
#include "driver/tools/log_excerpt.hpp"
#include "driver/tools/ninja.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

// From Ninja's log. Empty if no step failed.
std::string first_failed_output(const fs::path& log) {
  const std::string line = join(log_lines_with(log, {"FAILED: "}, 1), "");
  for (const auto word : split_words(line)) {
    if (word != "FAILED:" && !word.starts_with("[code=")) return std::string(word);
  }
  return "";
}

class Reproducer {
 public:
  Reproducer(const Suspect& suspect, const Culprit& culprit, Progress& progress)
      : suspect_(suspect), culprit_(culprit), runner_(trials_.trials() / "logs", progress, 1) {
    script_.make_variable(toolchain_.bin(), "LLVM_BIN");
    const fs::path& project = suspect.run.graph().project_source();
    if (!project.empty()) script_.make_variable(project, "PROJECT");
  }

  std::optional<fs::path> write(const TrialOutcome& outcome) {
    if (culprit_.change.name == changes::bolt)
      add_bolt(outcome.commands.at(suspect_.stage));
    else
      add_build(outcome.findings.at(0));
    if (script_.is_empty()) {
      remove_tree(directory_);
      return std::nullopt;
    }
    add_check(outcome);
    fs::path file = directory_ / "repeat.sh";
    write_file(file, script_.text());
    fs::permissions(file, fs::perms::owner_exec, fs::perm_options::add);
    if (runner_.inspect("repeat", {{file}}).exit.ok())
      runner_.progress().note(
          "the script ended well when it was tried: the fault is rare, or shows in a file that it does not compare");
    return file;
  }

 private:
  void keep(const fs::path& file, const fs::path& name) {
    fs::create_directories((directory_ / name).parent_path());
    fs::copy_file(file, directory_ / name, fs::copy_options::overwrite_existing);
  }

  // With the links by which the loader finds a library.
  void keep_binaries(const Tree& tree, const fs::path& name) {
    for (const auto& binary : tree.binaries) {
      const fs::path place = name / binary.file.lexically_relative(tree.directory);
      keep(binary.file, place);
      for (const auto& link : list_directory(binary.file.parent_path())) {
        std::error_code dangling;
        if (fs::is_symlink(link) && fs::equivalent(link, binary.file, dangling))
          fs::create_symlink(binary.file.filename(), directory_ / place.parent_path() / link.filename());
      }
    }
  }

  void keep_fdata(const fs::path& profile) {
    const FunctionNames guilty(culprit_.functions);
    AtomicFile out(directory_ / profile.filename());
    for_each_line(profile, [&](std::string_view line) {
      const auto words = split_words(line);
      const bool is_record = words.size() > 3;
      if (guilty.empty() || !is_record || guilty.includes(words[1]) || (words.size() > 4 && guilty.includes(words[4])))
        out.write(fmt::format("{}\n", line));
    });
    out.commit();
    script_.relocate(profile, profile.filename());
  }

  void add_bolt(const Strings& journal) {
    const Tree& input = suspect_.input_of_bolt();
    keep_binaries(input, "input");
    script_.relocate(input.directory, "input");
    if (const Profile* profile = suspect_.profile()) {
      for (const auto& [target, file] : profile->files) keep_fdata(file);
    }
    const fs::path tree = suspect_.definition().kind() == "train" ? "collecting/tree" : "tree";
    // Keep the files in the stage's directory that BOLT's commands read.
    for (const char* inputs : {"logs/functions-*.txt", "logs/notrack.sh", "inputs"}) {
      for (const auto& file : glob_files(stage_, inputs)) keep(file, "stage" / file.lexically_relative(stage_));
    }
    script_.relocate(stage_, "stage");
    const auto runs_bolt = [&](const std::string& line) {
      return contains(line, toolchain_.tool("llvm-bolt").string());
    };
    if (std::ranges::none_of(journal, runs_bolt)) return;
    script_.add(
        fmt::format("rm -rf stage/{0} && mkdir -p stage/{0} stage/scratch && cp -a input/. stage/{0}", tree.string()));
    for (const auto& line : journal) {
      if (runs_bolt(line) || line.starts_with("mkdir ") || contains(line, "/notrack.sh "))
        script_.add(replace_all(line, " -v=1", ""));
    }
  }

  // Returns the object that the script will make.
  std::string add_compile(const CompileCommand& command, size_t number) {
    const std::string stem = fmt::format("{}-{}", number, command.source.stem().string());
    const std::string preprocessed = stem + (command.source.extension() == ".c" ? ".i" : ".ii");
    // The precompiled header can go, since the command includes the same header as text.
    Strings flags = without_arguments(command.arguments, [&](const Argument& each) {
      return is_about_outputs(each) || loads_precompiled_header(each) || each.back() == "-pgo-trace-func-hash=" ||
             each[0] == "-c" || each[0] == command.source;
    });
    FileExclusions::load(stage_ / "exclusions.txt").treatment_of(command.source).apply_to(flags);
    append(flags, {"-w", "-Qunused-arguments"});
    const Strings preprocess = concatenated({flags, {"-E", command.source, "-o", directory_ / preprocessed}});
    require_success(runner_.inspect("preprocess", {preprocess, {}, stage_ / "build"}));
    for (const auto& flag : flags) {
      if (!flag.starts_with("-fprofile-use=") && !flag.starts_with("-fprofile-sample-use=")) continue;
      const fs::path profile = flag.substr(flag.find('=') + 1);
      keep(profile, profile.filename());
      script_.relocate(profile, profile.filename());
    }
    append(flags, {"-c", preprocessed, "-o", stem + ".o"});
    script_.add(shell_join(flags));
    return stem + ".o";
  }

  // lld packs a link's inputs, bitcode among them, with its command line.
  void add_link(const fs::path& output, const std::map<fs::path, std::string>& objects) {
    const std::string name = "link-" + output.filename().string();
    const Strings lines = ninja::commands(runner_, stage_ / "build", {output});
    if (lines.empty()) return;
    const fs::path archive = directory_ / (name + ".tar");
    runner_.inspect("link", {{"/bin/sh", "-c", lines.back()}, {{"LLD_REPRODUCE", archive}}, stage_ / "build"});
    if (!is_file(archive)) return;
    script_.add(shell_join({"tar", "xf", name + ".tar"}));
    for (const auto& [original, remade] : objects) {
      const std::string pattern = "*/" + original.lexically_relative(stage_).string();
      script_.add(shell_join({"find", name, "-path", pattern, "-exec", "cp", remade, "{}", ";"}));
    }
    script_.add(shell_join({"mkdir", "-p", ("tree" / output).parent_path()}));
    script_.add(fmt::format("(cd {} && {} @response.txt --thinlto-cache-dir= -o {})", shell_quote(name),
                            shell_quote(toolchain_.linker().string()), shell_quote(("../tree" / output).string())));
  }

  void add_build(const Finding& error) {
    const std::string failed = is_tool_failure(error) ? first_failed_output(error.log) : "";
    std::map<fs::path, std::string> objects;
    for (const auto& [name, commands] : suspect_.files_in(trials_)) {
      if (!culprit_.files.empty() && !has(culprit_.files, name)) continue;
      for (const auto& command : commands) {
        const bool has_failed = command.object.lexically_relative(stage_ / "build").string() == failed;
        if (!has_failed && (culprit_.files.empty() || !is_file(command.object))) continue;
        objects[command.object] = add_compile(command, objects.size() + 1);
        if (has_failed) return;
      }
    }
    if (!failed.empty()) add_link(failed, objects);
    const auto record = Record::load(trials_.record(suspect_.stage));
    if (!record) return;
    const Tree& tree = require_figure(record->outputs.tree, "its binaries");
    keep_binaries(tree, "tree");
    script_.relocate(tree.directory, "tree");
    for (const auto& binary : tree.optimized()) add_link(binary.file.lexically_relative(tree.directory), objects);
  }

  void add_check(const TrialOutcome& outcome) {
    const Finding* error = first_error(outcome.findings);
    if (error == nullptr || !is_misbehaviour(*error)) return;
    const fs::path check = trials_.stage(check_stage);
    script_.relocate(check, "run");
    if (!error->command.empty()) {
      for (const auto& root : {check, stage_}) add_directories_named_in(error->command, root);
      script_.add(error->command);
      return;
    }
    // The program exits normally, but its output differs from the reference's.
    const fs::path expected = check / "output" / suspect_.check["against"].text();
    if (!is_folder(expected)) return;
    fs::copy(expected, directory_ / "expected", fs::copy_options::recursive);
    const std::string scratch = (check / "side-001/scratch/").string();
    for (const auto& line : outcome.commands.at(check_stage)) {
      const std::string_view rest = between(line, scratch, " ");
      const std::string name = fmt::format("{}.txt", rest.substr(0, rest.find('\'')));
      if (!rest.empty() && is_file(expected / name))
        script_.add(fmt::format("{{ {}; }} > actual.txt\ndiff expected/{} actual.txt", line, name));
    }
  }

  // Makes the directories below `root` that a command names, or that hold a file which it names.
  void add_directories_named_in(const std::string& command, const fs::path& root) {
    if (!is_folder(root)) return;
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
      if (entry.is_directory() && contains(command, entry.path().string()))
        script_.add(shell_join({"mkdir", "-p", entry.path()}));
    }
  }

  const Suspect& suspect_;
  const Culprit& culprit_;
  WorkDir trials_ = suspect_.trials.work();
  fs::path directory_ = fresh_directory(suspect_.run.work().reproducer());
  fs::path stage_ = trials_.stage(suspect_.stage);
  const Toolchain& toolchain_ = *suspect_.toolchain();
  Runner runner_;
  RepeatScript script_{describe_cause(culprit_, suspect_.last_good)};
};

}  // namespace

std::optional<fs::path> write_reproducer(const Suspect& suspect, const Culprit& culprit, Progress& progress) {
  if (has({changes::project, changes::front_end}, culprit.change.name)) return std::nullopt;
  const Graph& graph = suspect.run.graph();
  const SystemKind system = graph.offer_of(suspect.definition()).tree.value_or(TreeOffer{}).system;
  if (!Compiler::of(graph.toolchain_of(suspect.definition()).compiler()).traits().has_llvm_back_end ||
      !build_system(system).traits().lists_commands)
    return std::nullopt;
  const TrialOutcome outcome =
      suspect.trials.perform(suspect.trial("the smallest that fails", culprit.smallest_failing));
  if (outcome.verdict != TrialVerdict::fails || outcome.findings.empty()) return std::nullopt;
  progress.activity("writing the reproducer");
  return Reproducer(suspect, culprit, progress).write(outcome);
}

}  // namespace pgo
