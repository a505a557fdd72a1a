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
    CLI::App& running = command("run", "Run a recipe, going on from where it last stopped", run);
    add_run_options(running);
    running.add_flag("--fix", arguments_.fix, "When an optimization breaks a stage, find a cure, apply it and go on")
        ->excludes("--slurm");
    running.add_option("--job", arguments_.job)->group("");
    running.add_option("--rehearsal-job", arguments_.rehearsal_job)->group("");
    CLI::App& planning = command("plan", "Show each stage, its flags, and what would run and why", plan);
    add_run_options(planning);
    planning.add_option("--format", arguments_.format, "How to print it")
        ->check(CLI::IsMember({"text", "json", "dot"}));

    CLI::App& bisecting = command("bisect", "Find the files, functions and pass that broke the last run", bisect);
    add_recipe(bisecting);
    add_llvm(bisecting);
    add_jobs(bisecting);

    add_export();
    CLI::App& examining = command("doctor", "Show what this machine can do; with a recipe, rehearse it", doctor);
    add_recipe(examining);
    add_llvm(examining);

    CLI::App& checking = command("check", "Put any profile through the gates", check);
    checking.add_option("PROFILE", arguments_.files, "Profiles, or directories of them")->required();
    repeatable(checking.add_option("--binary", arguments_.binaries, "The program that was profiled"))
        ->type_name("FILE");
    add_llvm(checking);

    CLI::App& recording =
        command("record", "Record a command's branches into a perf.data, with no PMU and no root", record, false);
    recording.add_option("COMMAND", arguments_.files, "The command, after --")->required();
    recording.add_option("-o,--output", arguments_.output, "The file to write (default: perf.data)")->type_name("FILE");
    recording.add_option("--overhead", arguments_.overhead, "How much it may be slowed (default: 1, to half speed)")
        ->check(CLI::Range(0.001, 100.0).description(""))
        ->type_name("SHARE");
    recording.add_flag("-q,--quiet", arguments_.quiet, "Print no summary");

    CLI::App& converting =
        command("convert", "Write a perf.data as PERFTEXT, for a machine without perf", convert, false);
    converting.add_option("RECORDING", arguments_.files, "A perf.data")->required()->expected(1);
    converting.add_option("-o,--output", arguments_.output, "The file to write (default: its name, with .perftext)")
        ->type_name("FILE");

    command("explain", "Explain a finding, or list them all", explain, false)
        .add_option("CODE", arguments_.code, "Such as stale-profile");

    CLI::App& reporting =
        command("report", "Write the last run's report: HTML, Markdown, JUnit XML or a manifest", report);
    reporting.add_option("--format", arguments_.format, "By default, the ending of -o tells")
        ->check(CLI::IsMember({"html", "markdown", "junit", "manifest"}));
    CLI::App& bundling = command("bundle", "Pack the last run, so that another machine can repeat it", bundle);
    bundling.add_flag("--profiles", arguments_.with_profiles,
                      "Include the profiles, which a run of the bundle then uses");
    repeatable(
        bundling.add_option("--include", arguments_.included, "A param or a file that is left out as it may be secret"))
        ->type_name("NAME|FILE");
    CLI::App& comparing =
        command("compare", "Show a work directory's runs side by side, with what changed between them", compare);
    comparing.add_option("--last", arguments_.last_runs, "How many runs to show (default: 5)")
        ->check(CLI::Range(1, 1000).description(""))
        ->type_name("N");

    for (CLI::App* each : {&command("status", "Show how the last run went", status), &comparing, &reporting, &bundling,
                           &command("pack", "Write a work directory as one file, for another job to go on from", pack),
                           &command("clean", "Remove what the driver made in a work directory", clean)}) {
      add_recipe(*each);
      each->add_option("-o,--output", arguments_.output, "Write to a file")->type_name("FILE");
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

  CLI::App& command(const std::string& name, const std::string& help, Handler handler, bool has_json = true) {
    handlers_[name] = handler;
    CLI::App& added = *app_.add_subcommand(name, help);
    if (has_json) added.add_flag("--json", arguments_.json, "Print one JSON document on stdout, on failure too");
    return added;
  }

  // One value each time, so that the option does not swallow the recipe's name.
  static CLI::Option* repeatable(CLI::Option* option) { return option->allow_extra_args(false); }

  CLI::Option* add_recipe(CLI::App& to) {
    repeatable(to.add_option("--set", arguments_.settings, "Give a param its value"))->type_name("NAME=VALUE");
    to.add_option("--work-dir", arguments_.work_dir, "Where results are kept (default: pgo-work/<recipe name>)")
        ->type_name("DIR");
    return to.add_option("RECIPE", arguments_.recipe,
                         "A recipe file, a bundle, or one of: " + join(builtin_recipes(), ", "));
  }

  void add_init() {
    CLI::App& to = command("init", "Look at a project, and write a first recipe for it", init);
    to.add_option("DIR", arguments_.directory, "The project (default: here)");
    repeatable(to.add_option("--target", arguments_.targets, "A target to optimize (default: the main program)"))
        ->type_name("NAME");
    to.add_option("--train", arguments_.train, "Its arguments for training (default: the tests, or none)")
        ->type_name("ARGUMENTS");
    to.add_option("--test", arguments_.test, "Its arguments for the benchmark")->type_name("ARGUMENTS");
    auto* serve = to.add_option("--serve", arguments_.serve, "It is a server, and starts with these arguments")
                      ->type_name("ARGUMENTS")
                      ->excludes("--train");
    auto* client = to.add_option("--client", arguments_.client,
                                 "What puts load on the server; --test may give another for the benchmark")
                       ->type_name("COMMAND")
                       ->needs(serve);
    auto* port = to.add_option("--port", arguments_.port, "The server is ready when this port opens")
                     ->type_name("N")
                     ->check(CLI::Range(1, 65535))
                     ->needs(serve);
    serve->needs(client)->needs(port);
    to.add_option("--extends", arguments_.extends, "The built-in to start from")
        ->check(CLI::IsMember(builtin_recipes()));
    repeatable(to.add_option("-D,--define", arguments_.settings, "An option or a variable of the project's build"))
        ->type_name("NAME=VALUE");
    repeatable(to.add_option("--trainer", arguments_.trainer,
                             "What runs a library: a program of the project, or your own source"))
        ->type_name("TARGET|FILE|DIR");
    to.add_option("--system", arguments_.system, "The build system (default: the first of these that the project has)")
        ->check(CLI::IsMember(system_names()));
    to.add_option("--configure-args", arguments_.configure_args, "For configure or meson setup")
        ->type_name("ARGUMENTS");
    repeatable(to.add_option("--goal", arguments_.goals, "What make is to build"))->type_name("NAME");
    to.add_option("--work-dir", arguments_.work_dir, "The one that the run will have, which goes on from this build")
        ->type_name("DIR");
    to.add_option("--ci", arguments_.ci, "Also write a workflow for this CI service")->check(CLI::IsMember({"github"}));
    add_preset(to);
    to.add_flag("-y,--yes", arguments_.yes, "Ask nothing");
    to.add_option("-o,--output", arguments_.output, "The file to write (default: DIR/pgo.json)")->type_name("FILE");
    add_llvm(to);
  }

  void add_export() {
    CLI::App& to =
        command("export", "Write the last run's profiles and flags, for plain builds to use", export_profiles);
    add_recipe(to);
    to.add_option("-o,--output", arguments_.directory, "The directory to write, which you then commit")
        ->type_name("DIR")
        ->required();
    to.add_option("--stage", arguments_.stage, "The stage to export (default: the installed one)")->type_name("STAGE");
    to.add_flag("--check", arguments_.check, "Write nothing, and measure how stale the directory's profile has become");
    to.add_flag("--verify", arguments_.verify,
                "Then build a clean copy as its README says, and time that beside the install")
        ->excludes("--check");
    add_preset(to);
    add_llvm(to);
    add_jobs(to);
  }

  void add_preset(CLI::App& to) {
    to.add_option("--preset", arguments_.preset, "A CMake configure preset of the project")->type_name("NAME");
  }

  void add_llvm(CLI::App& to) {
    to.add_option("--llvm,--toolchain", arguments_.llvm, "The LLVM to use (default: the newest complete one), or a GCC")
        ->type_name("DIR|MAJOR|gcc");
  }

  void add_jobs(CLI::App& to) {
    to.add_option("-j,--jobs", arguments_.jobs, "How many commands at once (default: the cores)")
        ->check(CLI::Range(1, 4096).description(""))
        ->type_name("N");
    to.add_option("--memory", arguments_.memory, "How much memory the run may use, such as 14G (default: all there is)")
        ->transform(CLI::Validator(size_in_bytes, ""))
        ->type_name("SIZE");
  }

  void add_run_options(CLI::App& to) {
    add_recipe(to)->required();
    add_llvm(to);
    add_jobs(to);
    to.add_option("--reuse-profiles", arguments_.profile_store, "Keep profiles here, and skip training while they fit")
        ->type_name("DIR");
    to.add_option("--front-end-cache", arguments_.front_end_cache, "Keep parsed source files here, for the next run")
        ->type_name("DIR");
    to.add_option("--against", arguments_.against, "Benchmark against this program, or the project's own default build")
        ->type_name("FILE|as-is");
    to.add_option("--budget", arguments_.budget, "How long a benchmark may take")
        ->check(CLI::Range(0.0, 1e6).description(""))
        ->type_name("SECONDS");
    add_preset(to);
    to.add_option("--prefix", arguments_.prefix, "Build for this prefix, and install there")->type_name("DIR");
    to.add_option("--destdir", arguments_.destdir, "Stage the install here, as DESTDIR does")->type_name("DIR");
    to.add_flag("--slurm", arguments_.slurm, "Run each stage as a Slurm job");
    to.add_option("--until", arguments_.until, "Stop after this stage")->type_name("STAGE");
    repeatable(to.add_option("--redo", arguments_.redo, "Run this stage afresh, even if nothing changed"))
        ->type_name("STAGE");
  }

  CLI::App app_{"Builds C and C++ projects with PGO, LTO and BOLT from a recipe, and checks every step.", "pgo-driver"};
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
