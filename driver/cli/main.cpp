// The command line. This is the one file that includes CLI11.
#include <CLI/CLI.hpp>

#include "driver/cli/commands.hpp"
#include "driver/report/style.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/machine.hpp"

namespace pgo::cli {
namespace {

using Handler = ExitStatus (*)(const Arguments&);

constexpr const char* footer = R"(To start, in your project:
  pgo-driver init --train 'ARGUMENTS' --test 'OTHER ARGUMENTS' && pgo-driver run pgo.json
The manual is in share/doc/pgo-driver; see also `man pgo-driver` and `pgo-driver explain`.



Exit status: 0 done, 1 a build, tool or workload failed, 2 bad command line or recipe,
3 this machine cannot run the recipe, 4 a gate rejected a binary, a profile or a result.)";

// Turns "1.5G" into its number of bytes. Returns what is wrong with it.
std::string size_in_bytes(std::string& text) {
  std::string converted = text;
  try {
    CLI::AsNumberWithUnit(std::map<std::string, double>{{"m", mebibyte},
                                                        {"mb", mebibyte},
                                                        {"mib", mebibyte},
                                                        {"g", gibibyte},
                                                        {"gb", gibibyte},
                                                        {"gib", gibibyte},
                                                        {"t", 1024.0 * gibibyte}})(converted);
  } catch (const CLI::ValidationError&) {
    converted.clear();
  }
  const double bytes = parse_real(converted).value_or(0);
  if (bytes < mebibyte || bytes > 1e18) return fmt::format("\"{}\" is not a size; write it as 14G or 512M", text);
  text = fmt::format("{:.0f}", bytes);
  return "";
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "pgo-driver " PGO_DRIVER_VERSION);
    app_.footer(footer);
    app_.require_subcommand(0, 1);

    add_init();
    command("run", "Run a recipe, going on from where it last stopped", run);
    add_run_options();
    flag("--fix", arguments_.fix, "When an optimization breaks a stage, find a cure, apply it and go on")
        ->excludes("--slurm");
    command_->add_option("--job", arguments_.job)->group("");
    command_->add_option("--rehearsal-job", arguments_.rehearsal_job)->group("");

    command("plan", "Show each stage, its flags, and what would run and why", plan);
    add_run_options();
    choice("--format", {"text", "json", "dot"}, arguments_.format, "How to print it");

    command("bisect", "Find the files, functions and pass that broke the last run", bisect);
    add_recipe();
    add_llvm();
    add_jobs();

    add_export();
    command("doctor", "Show what this machine can do; with a recipe, rehearse it", doctor);
    add_recipe();
    add_llvm();

    command("check", "Put any profile through the gates", check);
    command_->add_option("PROFILE", arguments_.files, "Profiles, or directories of them")->required();
    option("--binary", "FILE", arguments_.binaries, "The program that was profiled");
    add_llvm();

    command("record", "Record a command's branches into a perf.data, with no PMU and no root", record, false);
    command_->add_option("COMMAND", arguments_.files, "The command, after --")->required();
    option("-o,--output", "FILE", arguments_.output, "The file to write (default: perf.data)");
    option("--overhead", "SHARE", arguments_.overhead, "How much it may be slowed (default: 1, to half speed)")
        ->check(CLI::Range(0.001, 100.0).description(""));
    flag("-q,--quiet", arguments_.quiet, "Print no summary");

    command("convert", "Write a perf.data as PERFTEXT, for a machine without perf", convert, false);
    command_->add_option("RECORDING", arguments_.files, "A perf.data")->required()->expected(1);
    option("-o,--output", "FILE", arguments_.output, "The file to write (default: its name, with .perftext)");

    command("explain", "Explain a finding, or list them all", explain, false);
    command_->add_option("CODE", arguments_.code, "Such as stale-profile");

    command("report", "Write the last run's report: HTML, Markdown, JUnit XML or a manifest", report);
    choice("--format", {"html", "markdown", "junit", "manifest"}, arguments_.format,
           "By default, the ending of -o tells");
    command("bundle", "Pack the last run, so that another machine can repeat it", bundle);
    flag("--profiles", arguments_.with_profiles, "Include the profiles, which a run of the bundle then uses");
    option("--include", "NAME|FILE", arguments_.included, "A param or a file that is left out as it may be secret");
    command("compare", "Show a work directory's runs side by side, with what changed between them", compare);
    option("--last", "N", arguments_.last_runs, "How many runs to show (default: 5)")
        ->check(CLI::Range(1, 1000).description(""));
    command("status", "Show how the last run went", status);
    command("pack", "Write a work directory as one file, for another job to go on from", pack);
    command("clean", "Remove what the driver made in a work directory", clean);
    for (const char* name : {"report", "bundle", "compare", "status", "pack", "clean"}) {
      command_ = app_.get_subcommand(name);
      add_recipe();
      option("-o,--output", "FILE", arguments_.output, "Write to a file");
    }
  }

  ExitStatus execute(int argc, char** argv) {
    const Strings words(argv + 1, argv + argc);
    const Findings findings = findings_of([&] { status_ = dispatch(argc, argv); });
    if (findings.empty()) return status_;
    print_findings(findings);
    // Look for --json in the raw arguments too, since parsing may be what failed.
    if (!arguments_.json && !has(words, "--json")) return exit_status(findings);
    // If stdout is what failed, the finding above has said so.
    findings_of([&] {
      print_json({}, findings,
                 Json::object({{"recipe", fs::path(arguments_.recipe).stem()}, {"stages", Json::array()}}));
    });
    return exit_status(findings);
  }

 private:
  ExitStatus dispatch(int argc, char** argv) {
    Strings names;
    for (const auto& [name, handler] : handlers_) names.push_back(name);
    if (argc > 1 && argv[1][0] != '-' && !has(names, argv[1])) {
      fail(codes::invalid_usage, fmt::format("there is no command \"{}\"", argv[1]), suggest(argv[1], names));
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      std::ostringstream text;
      app_.exit(request, text);
      print_result(text.str());
      return ExitStatus::done;
    } catch (const CLI::ParseError& problem) {
      fail(codes::invalid_usage, problem.what(),
           fmt::format("See pgo-driver {}--help.", argc > 1 && has(names, argv[1]) ? argv[1] + std::string(" ") : ""));
    }
    if (app_.get_subcommands().empty()) {
      std::cerr << app_.help();
      return ExitStatus::bad_input;
    }
    if (arguments_.memory > 0) limit_memory(arguments_.memory);
    arguments_.json = arguments_.json || arguments_.format == "json";
    return handlers_.at(app_.get_subcommands()[0]->get_name())(arguments_);
  }

  // The options that are added next belong to this command.
  void command(const std::string& name, const std::string& help, Handler handler, bool has_json = true) {
    handlers_[name] = handler;
    command_ = app_.add_subcommand(name, help);
    if (has_json) flag("--json", arguments_.json, "Print one JSON document on stdout, on failure too");
  }

  CLI::Option* flag(const char* name, bool& value, const char* help) { return command_->add_flag(name, value, help); }

  // A list too takes one value each time, so that it does not swallow the recipe's name.
  template <typename Value>
  CLI::Option* option(const char* name, const char* value_name, Value& value, const char* help) {
    return command_->add_option(name, value, help)->type_name(value_name)->allow_extra_args(false);
  }

  void choice(const char* name, const Strings& choices, std::string& value, const char* help) {
    command_->add_option(name, value, help)->check(CLI::IsMember(choices));
  }

  CLI::Option* add_recipe() {
    option("--set", "NAME=VALUE", arguments_.settings, "Give a param its value");
    option("--work-dir", "DIR", arguments_.work_dir, "Where results are kept (default: pgo-work/<recipe name>)");
    return command_->add_option("RECIPE", arguments_.recipe,
                                "A recipe file, a bundle, or one of: " + join(builtin_recipes(), ", "));
  }

  void add_init() {
    command("init", "Look at a project, and write a first recipe for it", init);
    command_->add_option("DIR", arguments_.directory, "The project (default: here)");
    option("--target", "NAME", arguments_.targets, "A target to optimize (default: the main program)");
    option("--train", "ARGUMENTS", arguments_.train, "Its arguments for training (default: the tests, or none)");
    option("--test", "ARGUMENTS", arguments_.test, "Its arguments for the benchmark");
    auto* serve = option("--serve", "ARGUMENTS", arguments_.serve, "It is a server, and starts with these arguments");
    auto* client = option("--client", "COMMAND", arguments_.client,
                          "What puts load on the server; --test may give another for the benchmark");
    auto* port = option("--port", "N", arguments_.port, "The server is ready when this port opens");
    serve->excludes("--train")->needs(client)->needs(port);
    client->needs(serve);
    port->check(CLI::Range(1, 65535))->needs(serve);
    choice("--extends", builtin_recipes(), arguments_.extends, "The built-in to start from");
    option("-D,--define", "NAME=VALUE", arguments_.settings, "An option or a variable of the project's build");
    option("--trainer", "TARGET|FILE|DIR", arguments_.trainer,
           "What runs a library: a program of the project, or your own source");
    choice("--system", system_names(), arguments_.system,
           "The build system (default: the first of these that the project has)");
    option("--configure-args", "ARGUMENTS", arguments_.configure_args, "For configure or meson setup");
    option("--goal", "NAME", arguments_.goals, "What make is to build");
    option("--work-dir", "DIR", arguments_.work_dir, "The one that the run will have, which goes on from this build");
    choice("--ci", {"github"}, arguments_.ci, "Also write a workflow for this CI service");
    add_preset();
    flag("-y,--yes", arguments_.yes, "Ask nothing");
    option("-o,--output", "FILE", arguments_.output, "The file to write (default: DIR/pgo.json)");
    add_llvm();
  }

  void add_export() {
    command("export", "Write the last run's profiles and flags, for plain builds to use", export_profiles);
    add_recipe();
    option("-o,--output", "DIR", arguments_.directory, "The directory to write, which you then commit")->required();
    option("--stage", "STAGE", arguments_.stage, "The stage to export (default: the installed one)");
    flag("--check", arguments_.check, "Write nothing, and measure how stale the directory's profile has become");
    flag("--verify", arguments_.verify, "Then build a clean copy as its README says, and time that beside the install")
        ->excludes("--check");
    add_preset();
    add_llvm();
    add_jobs();
  }

  void add_preset() { option("--preset", "NAME", arguments_.preset, "A CMake configure preset of the project"); }

  void add_llvm() {
    option("--llvm,--toolchain", "DIR|MAJOR|gcc", arguments_.llvm,
           "The LLVM to use (default: the newest complete one), or a GCC");
  }

  void add_jobs() {
    option("-j,--jobs", "N", arguments_.jobs, "How many commands at once (default: the cores)")
        ->check(CLI::Range(1, 4096).description(""));
    option("--memory", "SIZE", arguments_.memory,
           "How much memory the run may use, such as 14G (default: all there is)")
        ->transform(CLI::Validator(size_in_bytes, ""));
  }

  void add_run_options() {
    add_recipe()->required();
    add_llvm();
    add_jobs();
    option("--reuse-profiles", "DIR", arguments_.profile_store, "Keep profiles here, and skip training while they fit");
    option("--front-end-cache", "DIR", arguments_.front_end_cache, "Keep parsed source files here, for the next run");
    option("--against", "FILE|as-is", arguments_.against,
           "Benchmark against this program, or the project's own default build");
    option("--budget", "SECONDS", arguments_.budget, "How long a benchmark may take")
        ->check(CLI::Range(0.0, 1e6).description(""));
    add_preset();
    option("--prefix", "DIR", arguments_.prefix, "Build for this prefix, and install there");
    option("--destdir", "DIR", arguments_.destdir, "Stage the install here, as DESTDIR does");
    flag("--slurm", arguments_.slurm, "Run each stage as a Slurm job");
    option("--until", "STAGE", arguments_.until, "Stop after this stage");
    option("--redo", "STAGE", arguments_.redo, "Run this stage afresh, even if nothing changed");
  }

  CLI::App app_{"Builds C and C++ projects with PGO, LTO and BOLT from a recipe, and checks every step.", "pgo-driver"};
  CLI::App* command_ = nullptr;
  Arguments arguments_;
  std::map<std::string, Handler> handlers_;
  ExitStatus status_ = ExitStatus::done;
};

}  // namespace
}  // namespace pgo::cli

int main(int argc, char** argv) {
  pgo::catch_interrupts();
  try {
    return static_cast<int>(pgo::cli::CommandLine().execute(argc, argv));
  } catch (const pgo::Interrupted& interruption) {
    pgo::die_by_signal(interruption.signal);
  } catch (const std::exception& problem) {
    std::cerr << "pgo-driver: " << problem.what() << '\n';
    return 1;
  }
}
