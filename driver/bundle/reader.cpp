#include "driver/bundle/reader.hpp"

#include <algorithm>

#include "driver/bundle/layout.hpp"
#include "driver/report/style.hpp"
#include "driver/tools/toolchain.hpp"
#include "driver/util/hash.hpp"

namespace pgo {
namespace {

// The first error; in a run that passed, the first warning.
Json main_finding(const Findings& findings) {
  for (const Severity severity : {Severity::error, Severity::warning}) {
    const auto found = std::ranges::find(findings, severity, &Finding::severity);
    if (found != findings.end())
      return Json::object({{"code", found->code}, {"stage", found->stage}, {"severity", to_string(severity)}});
  }
  return {};
}

std::string name_of(const Json& finding) {
  if (finding.is_null()) return "no finding";
  return printable(finding["code"].text() + (finding["stage"].text().empty() ? "" : " in " + finding["stage"].text()));
}

}  // namespace

bool Bundle::is_one(const std::string& recipe) {
  return !has(builtin_recipes(), recipe) && is_file(recipe) && is_archive(recipe);
}

std::string Bundle::work_name(const fs::path& file) {
  const std::string name = file.filename();
  return name.substr(0, name.find('.')) + "-replay";
}

Bundle::Bundle(const fs::path& file, const fs::path& directory) : top_(directory / bundle_top) {
  const auto refuse = [&](std::string_view why) {
    fail(codes::invalid_recipe, fmt::format("{} is refused as a bundle: {}", file.string(), why),
         "Ask for it again, as `pgo-driver bundle` wrote it.");
  };
  if (fs::file_size(file) > bundle_limits.bytes) refuse("it is larger than 2 GiB");
  const fs::path stamp = directory.string() + ".sha256";
  if (const std::string hash = hash_file(file); read_tail(stamp, 100) != hash) {
    fs::remove(stamp);
    try {
      unpack_archive(file, fresh_directory(directory), bundle_limits);
    } catch (const ArchiveError& problem) {
      refuse(problem.what());
    }
    write_file(stamp, hash);
  }
  for (const char* name : {"bundle.json", "recipe.json"}) {
    if (!is_file(top_ / name) || fs::file_size(top_ / name) > 4 * max_recipe_bytes)
      refuse(fmt::format("its {} is missing or too large", name));
  }
  manifest_ = load_json(top_ / "bundle.json");
  if (manifest_["version"].integer() > bundle_version)
    fail(codes::newer_format, fmt::format("a newer pgo-driver made {}", file.string()), "Upgrade pgo-driver.");
}

Restored Bundle::recipe() const {
  Restored restored = restore_snapshot(load_json(top_ / "recipe.json"), top_ / "files", manifest_["moved"].texts());
  fs::create_directories(restored.cwd);
  return restored;
}

void Bundle::add_checkouts(Recipe& recipe) const {
  for (const auto& source : manifest_["sources"].items()) {
    const Json& clone = source["clone"];
    if (clone.is_null()) continue;
    const std::string& revision = clone["rev"].text();
    if (clone["git"].text().starts_with('-') || revision.find_first_not_of("0123456789abcdef") != std::string::npos) {
      fail(codes::invalid_recipe, "the bundle names a source that is no git revision", "Ask for it again.");
    }
    const fs::path patch = top_ / "patches" / (revision + ".patch");
    recipe.add_checkout({clone["git"].text(), revision, is_file(patch) ? patch : fs::path()},
                        top_ / "files" / resolve("/", clone["into"].text()).relative_path());
  }
}

fs::path Bundle::profile_store() const { return is_folder(top_ / "profiles") ? top_ / "profiles" : fs::path(); }

std::string Bundle::preferred_llvm() const {
  const int major = version_numbers(manifest_["machine"]["LLVM"].text()).front();
  return std::ranges::any_of(Toolchain::discover(), [&](const Toolchain& each) { return each.major() == major; })
             ? std::to_string(major)
             : "";
}

Json Bundle::compare(const RunResult& replay) const {
  const Json original = main_finding(findings_from_json(manifest_["findings"]));
  const Json now = main_finding(replay.findings);
  const bool came_back = std::ranges::any_of(
      replay.findings, [&](const Finding& finding) { return main_finding({finding}).dump() == original.dump(); });
  Json differences = Json::object();
  const Json here = machine_facts(replay);
  for (const auto& label : here.keys()) {
    const Json& there = manifest_["machine"][label];
    if (there.is_string() && there.text() != here[label].text())
      differences.set(label, Json::object({{"there", there}, {"here", here[label]}}));
  }
  return Json::object({{"original", original},
                       {"now", now},
                       {"reproduced", original.is_null() ? replay.ok() : came_back},
                       {"differences", differences}});
}

std::string describe_replay(const Json& comparison) {
  std::string text = fmt::format("\nNot reproduced: the bundle's run ended with {}, and this one with {}.\n",
                                 name_of(comparison["original"]), name_of(comparison["now"]));
  if (comparison["reproduced"].boolean()) {
    text = comparison["original"].is_null()
               ? "\nReproduced: the bundle's run passed too.\n"
               : fmt::format("\nReproduced: the same finding came back, {}.\n", name_of(comparison["original"]));
  }
  const Json& differences = comparison["differences"];
  if (differences.keys().empty()) return text + "The two machines do not differ in their tools or their hardware.\n";
  std::vector<Strings> rows{{"", "there", "here"}};
  for (const auto& label : differences.keys())
    rows.push_back({label, printable(differences[label]["there"].text()), differences[label]["here"].text()});
  return text + "The machines differ:\n" + format_table(rows);
}

}  // namespace pgo
