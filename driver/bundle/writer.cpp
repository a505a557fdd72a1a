#include "driver/bundle/writer.hpp"

#include <unistd.h>

#include <algorithm>

#include "driver/bundle/collection.hpp"
#include "driver/bundle/layout.hpp"
#include "driver/bundle/machine_facts.hpp"
#include "driver/engine/reuse.hpp"
#include "driver/recipe/snapshot.hpp"
#include "driver/report/formats.hpp"
#include "driver/report/summary.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

constexpr size_t longest_log = 256 * size_t{1024};

bool suggests_secret(std::string_view name) {
  return std::ranges::any_of(std::array{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "_KEY", "CREDENTIAL", "AUTH"},
                             [&](const char* word) { return contains(name, word); });
}

// For variables that were set for the run, and are not set now.
std::string without_secret_variables(std::string_view text) {
  Strings lines;
  for (const auto line : split(text, '\n')) {
    const std::string_view name = line.substr(0, line.find('='));
    const bool is_secret = name != line && !contains(name, " ") && suggests_secret(name);
    lines.push_back(is_secret ? fmt::format("{0}=[{0}]", name) : std::string(line));
  }
  return join(lines, "\n");
}

// Values that may be secret: those from the environment, and params with a telling name.
class Redactor {
 public:
  // Takes them out of the snapshot. A param that names a file or a directory stays, since that goes in too.
  explicit Redactor(Json& snapshot) {
    Json kept = Json::object();
    for (const auto& name : snapshot["settings"].keys()) {
      const std::string& value = snapshot["settings"][name].text();
      const fs::path path = fs::path(snapshot["cwd"].text()) / value;
      if ((!has(snapshot["from_environment"].texts(), name) && !suggests_secret(name)) || is_file(path) ||
          is_folder(path)) {
        kept.set(name, value);
        continue;
      }
      withheld_.push_back(name);
      if (value.size() >= 4) hide(name, value);
    }
    snapshot.set("settings", kept);
    // A workload may have printed these.
    for (const auto& line : Command{}.full_environment()) {
      const std::string name = line.substr(0, line.find('='));
      const std::string value = line.substr(name.size() + 1);
      if (!value.empty() && !name.starts_with("PGO_")) names_[line] = fmt::format("{0}=[{0}]", name);
      // Wider than for params, since hiding too much here does not hinder a replay.
      if (value.size() >= 8 && (suggests_secret(name) || contains(name, "PASS") || contains(name, "KEY")))
        hide(name, value);
    }
  }

  const Strings& withheld() const { return withheld_; }

  std::string operator()(std::string text) const {
    for (const auto& [value, name] : names_) text = replace_all(text, value, name);
    return without_secret_variables(text);
  }

  Json operator()(const Json& json) const {
    if (json.items().empty()) return json.is_string() ? Json((*this)(json.text())) : json;
    Json result;
    for (size_t i = 0; i < json.items().size(); ++i) {
      if (json.is_object())
        result.set(json.keys()[i], (*this)(json.items()[i]));
      else
        result.push((*this)(json.items()[i]));
    }
    return result;
  }

 private:
  void hide(const std::string& name, const std::string& value) {
    for (const std::string& form : {value, replace_all(value, "'", "'\\''")}) names_[form] = fmt::format("[{}]", name);
  }

  std::map<std::string, std::string, std::greater<>> names_;
  Strings withheld_;
};

void collect_inputs(const Session& session, Collection& collection) {
  std::set<fs::path> projects;
  std::set<fs::path> files;
  std::set<fs::path> directories;
  for (const Stage* stage : session.graph().stages()) {
    const Inputs inputs = session.recipe_inputs_of(*stage);
    projects.insert(inputs.projects().begin(), inputs.projects().end());
    files.merge(inputs.files());
    directories.insert(inputs.directories().begin(), inputs.directories().end());
  }
  const auto is_made_by_the_run = [&](const fs::path& path) { return is_within(path, session.work().root()); };
  for (auto* paths : {&projects, &files, &directories}) std::erase_if(*paths, is_made_by_the_run);
  for (const auto& project : projects) collection.add_source(project);
  for (const auto& file : files) collection.add_file(file);
  for (const auto& directory : directories) collection.add_directory(directory);
  collection.add_directory(fs::current_path());
}

size_t add_profiles(const Session& session, const RunResult& result, const fs::path& directory) {
  size_t count = 0;
  for (const auto& stage : result.stages) {
    const auto record = Record::load(session.work().record(stage.name));
    if (!record || !stage.outputs.profile || !session.graph().at(stage.name).traits().storable) continue;
    ProfileStore(directory).put(stage.name, StoredProfile::of(*record));
    ++count;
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
                           const fs::path& file) {
  Json snapshot = load_json(work.invocation());
  Restored restored = restore_snapshot(snapshot);
  // Paths from the command line mean what they meant then.
  if (is_folder(restored.cwd)) fs::current_path(restored.cwd);
  Recipe recipe(std::move(restored.document), restored.settings);
  Session session(recipe, kinds, {work.root()});

  const TemporaryDirectory scratch;
  const fs::path& bundle = scratch.path();
  Collection collection(bundle);
  collect_inputs(session, collection);
  const Redactor redact(snapshot);
  const Json outcome = redact(result.to_json());
  const Json machine = machine_facts(result);
  WrittenBundle written{{"the recipe, flattened, with its params"},
                        issue_text(RunResult::from_json(outcome), machine, file),
                        collection.findings()};
  append(written.contents, collection.contents());
  if (with_profiles) written.contents.push_back(counted(add_profiles(session, result, bundle / "profiles"), "profile"));
  written.contents.push_back(fmt::format("tool versions, machine facts, findings, commands.sh and {}",
                                         counted(add_logs(work, result, redact, bundle / "run"), "log")));
  if (is_folder(work.reproducer())) {
    fs::copy(work.reproducer(), bundle / "reproducer", fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    written.contents.emplace_back("the reproducer that `bisect` left, with objects or binaries of the program");
  }
  if (!redact.withheld().empty()) {
    written.findings.push_back(note(
        codes::missing_input, fmt::format("params that may be secret are left out: {}", join(redact.withheld(), ", ")),
        "Whoever replays the bundle passes them with --set."));
  }

  write_file(bundle / "recipe.json", snapshot.dump(2) + "\n");
  write_file(bundle / "run/result.json", outcome.dump(2) + "\n");
  write_file(bundle / "run/commands.sh", redact(read_tail(work.commands(), SIZE_MAX)));
  write_file(bundle / "README.md", written.markdown);
  write_file(bundle / "bundle.json", Json::object({{"version", bundle_version},
                                                   {"machine", machine},
                                                   {"findings", outcome["findings"]},
                                                   {"sources", collection.sources()},
                                                   {"moved", collection.moved()},
                                                   {"contents", written.contents}})
                                             .dump(2) +
                                         "\n");
  write_archive(file, bundle, bundle_top);
  return written;
}

}  // namespace pgo
