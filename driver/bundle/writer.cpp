#include "driver/bundle/writer.hpp"

#include "driver/bundle/collection.hpp"
#include "driver/bundle/layout.hpp"
#include "driver/bundle/redactor.hpp"
#include "driver/engine/reuse.hpp"
#include "driver/recipe/snapshot.hpp"
#include "driver/report/formats.hpp"
#include "driver/report/summary.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

constexpr size_t longest_log = 256 * size_t{1024};

size_t add_profiles(const Session& session, const RunResult& result, const fs::path& directory) {
  size_t count = 0;
  for (const auto& stage : result.stages) {
    const auto record = Record::load(session.work().record(stage.name));
    if (!record || !stage.outputs.profile || !session.graph().at(stage.name).traits().storable) continue;
    ProfileStore(directory).put(stage.name, StoredProfile::of(*record));
    ++count;
  }
  // A failure may be due to a lever, which another search need not choose.
  if (const fs::path choices = session.work().shared() / "choices-v1"; is_folder(choices)) {
    fs::create_directories(directory);
    fs::copy(choices, directory / choices.filename(), fs::copy_options::recursive);
  }
  return count;
}

size_t add_logs(const WorkDir& work, const RunResult& result, const Redactor& redact, const fs::path& directory) {
  const Paths found = glob_files(work.root(), "stages/*/logs/*.log");
  std::set<fs::path> logs(found.begin(), found.end());
  for (const auto& finding : result.findings) {
    if (is_file(finding.log) && is_within(finding.log, work.root())) logs.insert(finding.log);
  }
  for (const auto& log : logs)
    write_file(directory / log.lexically_relative(work.root()), redact(read_tail(log, longest_log)));
  return logs.size();
}

// With a line blanked, a patch would not apply. A replay takes the recipe from the bundle in any case.
void drop_secret_files(const fs::path& patch, const Redactor& redact, Findings& findings) {
  const std::string start = "\ndiff --git ";
  const std::string text = "\n" + read_file(patch);
  std::string kept;
  for (size_t at = 0, next = 0; next != std::string::npos; at = next) {
    next = text.find(start, at + 1);
    const std::string part = text.substr(at + 1, next == std::string::npos ? next : next - at);
    const std::string header = part.substr(0, part.find('\n'));
    if (!contains(header, ".json") || redact.without_params(part) == part) {
      kept += part;
      continue;
    }
    findings.push_back(note(codes::missing_input,
                            fmt::format("the local changes to {} are left out, as it holds a param that may be secret",
                                        header.substr(std::min(header.rfind('/'), header.size() - 1) + 1)),
                            "The bundle has the recipe all the same. To send the param along, add --include NAME."));
  }
  if (kept.empty())
    fs::remove(patch);
  else
    write_file(patch, kept);
}

std::string issue_text(const RunResult& result, const Json& machine, const fs::path& file) {
  std::string text = fmt::format("### pgo-driver, {}: {}\n\n", escape_markdown(result.recipe),
                                 escape_markdown(describe_verdict(result)));
  for (const auto& finding : result.findings) text += markdown_finding(finding);
  text += "| Machine | |\n|---|---|\n";
  for (const auto& label : machine.keys())
    text += fmt::format("| {} | {} |\n", label, escape_markdown(machine[label].text()));
  const std::string name = shell_quote(file.filename().string());
  return text + "\nTo reproduce it with the attached bundle:\n\n" +
         markdown_code_block(
             fmt::format("pgo-driver plan {0}   # shows its commands, and runs none\npgo-driver run {0}", name));
}

}  // namespace

WrittenBundle write_bundle(const WorkDir& work, const RunResult& result, const StageKinds& kinds, bool with_profiles,
                           const Strings& included, const fs::path& file) {
  Json snapshot = load_json(work.invocation());
  Restored restored = restore_snapshot(snapshot);
  Paths requested;
  for (const auto& name : included) {
    if (is_file(name))
      requested.push_back(resolve(fs::current_path(), name));
    else if (!snapshot["recipe"]["params"].has_key(name))
      fail(codes::invalid_usage, fmt::format("--include {}: that is neither a param nor a file", name),
           "Name one that `bundle` has left out.");
  }
  // Relative paths from the run's command line start at the directory where it ran.
  if (is_folder(restored.cwd)) fs::current_path(restored.cwd);
  Recipe recipe(std::move(restored.document), restored.settings);
  Session session(recipe, kinds, {work.root()});

  const TemporaryDirectory scratch;
  const fs::path& bundle = scratch.path();
  Collection collection = collect_files(session, requested, bundle);
  const Redactor redact(snapshot, included);
  // The recipe's own file may be among those that git tracks.
  for (const auto& each : glob_files(bundle / "files", "**/*.json")) {
    if (!fs::is_symlink(each)) write_if_changed(each, redact.without_params(read_file(each)));
  }
  for (const auto& patch : list_directory(bundle / "patches")) drop_secret_files(patch, redact, collection.findings);

  const Json outcome = redact(result.to_json());
  const Json machine = machine_facts(result);
  WrittenBundle written{{"the recipe, flattened, with its params"},
                        issue_text(RunResult::from_json(outcome), machine, file),
                        collection.findings};
  append(written.contents, collection.contents);
  if (with_profiles) written.contents.push_back(counted(add_profiles(session, result, bundle / "profiles"), "profile"));
  written.contents.push_back(fmt::format("tool versions, machine facts, findings, commands.sh and {}",
                                         counted(add_logs(work, result, redact, bundle / "run"), "log")));
  if (is_folder(work.reproducer())) {
    fs::copy(work.reproducer(), bundle / "reproducer", fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    if (const fs::path script = bundle / "reproducer/repeat.sh"; is_file(script)) {
      write_file(script, redact.without_known_values(read_file(script)));
      fs::permissions(script, fs::perms::owner_exec, fs::perm_options::add);
    }
    written.contents.emplace_back("the reproducer that `bisect` left, with objects or binaries of the program");
  }
  if (!redact.withheld().empty()) {
    written.findings.push_back(note(
        codes::missing_input, fmt::format("params that may be secret are left out: {}", join(redact.withheld(), ", ")),
        "Whoever replays the bundle passes them with --set. To send one along, add --include NAME."));
  }

  write_file(bundle / "recipe.json", snapshot.dump(2) + "\n");
  write_file(bundle / "run/result.json", outcome.dump(2) + "\n");
  write_file(bundle / "run/commands.sh", redact(read_if_exists(work.commands())));
  write_file(bundle / "README.md", written.markdown);
  const Json manifest = Json::object({{"version", bundle_version},
                                      {"machine", machine},
                                      {"findings", outcome["findings"]},
                                      {"sources", collection.sources},
                                      {"moved", collection.moved},
                                      {"contents", written.contents}});
  write_file(bundle / "bundle.json", manifest.dump(2) + "\n");
  write_archive(file, bundle, bundle_top);
  return written;
}

}  // namespace pgo
