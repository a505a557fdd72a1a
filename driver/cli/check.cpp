// `check`: any profile, from anywhere, through the same gates as a training.
#include <algorithm>

#include "driver/cli/commands.hpp"
#include "driver/profile/fit.hpp"
#include "driver/profile/import.hpp"
#include "driver/report/summary.hpp"
#include "driver/tools/bolt.hpp"

namespace pgo::cli {
namespace {

class LazyToolchain {
 public:
  explicit LazyToolchain(std::string spec) : spec_(std::move(spec)) {}
  const Toolchain& with(const std::string& tool) {
    if (!toolchain_) toolchain_ = Toolchain::choose(ToolchainRequest::parse(spec_), {tool});
    throw_if_error(toolchain_->missing({tool}));
    return *toolchain_;
  }

 private:
  std::string spec_;
  std::optional<Toolchain> toolchain_;
};

Paths existing_files(const Strings& names) {
  Paths files;
  for (const auto& name : names) {
    const Paths found = is_folder(name) ? files_below(name) : Paths{name};
    if (found.empty() || !is_file(found[0]))
      fail(codes::missing_input, fmt::format("there is no file at {}", name), "Correct the path.");
    for (const auto& file : found) files.push_back(resolve(fs::current_path(), file));
  }
  return files;
}

Findings check_fit(const ProfileData& profile, const Paths& binaries, LazyToolchain& toolchain, Runner& runner,
                   std::optional<Fit>& fit) {
  std::set<std::string, std::less<>> names;
  for (const auto& binary : binaries) {
    const ElfFacts facts = require_elf(binary);
    // Matched by build id already.
    if (has_counters(profile.kind) && facts.has_counters()) return {};
    if (!facts.has_symbols()) {
      return {make_finding(has_counters(profile.kind) ? Severity::warning : Severity::error, codes::no_symbols,
                           fmt::format("{} is stripped, so the profile cannot be matched to it", binary.string()),
                           "Name the unstripped file.")};
    }
    if (profile.kind == ProfileKind::bolt && facts.was_bolted()) {
      return {error(codes::wrong_binary, fmt::format("{} has been through BOLT already", binary.string()),
                    "Name the binary as it came from the linker.")};
    }
    names.merge(function_names(binary));
  }
  const auto is_defined = [&](const FunctionCount& function) { return names.contains(bare_symbol(function.name)); };
  if (profile.kind != ProfileKind::bolt) {
    // Inlined functions leave no symbol, so only a complete miss means anything.
    ProfileCounts executed = hottest(profile.counts, SIZE_MAX);
    std::erase_if(executed, [](const FunctionCount& function) {
      return function.name == "main" || function.name.starts_with('#');
    });
    if (executed.empty() || std::ranges::any_of(executed, is_defined)) return {};
    const bool all_static = std::ranges::all_of(
        executed, [](const FunctionCount& function) { return bare_symbol(function.name) != function.name; });
    return {
        make_finding(all_static ? Severity::warning : Severity::error, codes::stale_profile,
                     "apart from main, the binary has none of the functions that the profile saw",
                     "The profile is probably of another program. For an exact match, name the instrumented binary.")};
  }
  Staleness staleness;
  const double matched = match_by_name(profile.counts, names, staleness);
  if (matched > 0 && binaries.size() == 1) {
    staleness.add_misfit(matched *
                         bolt::stale_share(toolchain.with("llvm-bolt"), runner, binaries[0], profile.files.at("")));
  }
  Findings findings = StaleGate().judge(fit.emplace(staleness.fit()));
  if (!require_elf(binaries[0]).has_relocations()) {
    findings.push_back(
        warning(codes::no_relocations,
                fmt::format("{} has no relocations, so BOLT cannot reorder its functions", binaries[0].string()),
                "Link it with -Wl,-q."));
  }
  return findings;
}

// What is known of the files so far. A finding can end the check at any point.
struct Checked {
  std::optional<ProfileData> profile;
  Coverage coverage;
  std::optional<Fit> fit;

  Json metrics() const {
    if (!profile) return Json::object();
    Json json = Json::object({{"kind", profile->is_recording ? "recording" : to_string(profile->kind)}});
    json.set_all(coverage.to_json());
    if (fit) json.set_all(fit->to_json());
    return json;
  }
};

std::string describe_checked(const ProfileData& profile, const Checked& checked, bool has_binaries) {
  const bool by_file = profile.is_recording && !has_binaries;
  std::string text =
      by_file ? fmt::format("This is a recording of {}. Name its program with --binary to see functions.\n",
                            counted(checked.coverage.samples, "sample"))
              : fmt::format("This is {}: {}.\n", profile.is_recording ? "a recording" : describe(profile.kind),
                            describe_coverage(checked.coverage));
  if (checked.fit) text += fmt::format("{} of it does not fit the binary.\n", format_percent(checked.fit->stale_share));
  std::vector<Strings> rows;
  for (const auto& function : checked.coverage.hottest)
    rows.push_back({fmt::format("{:>6}", format_percent(function.share)), printable(brief_name(function.name))});
  return text + (by_file ? "Hottest files:\n" : "Hottest functions:\n") + format_table(rows);
}

}  // namespace

ExitStatus check(const Arguments& arguments) {
  const TemporaryDirectory scratch;
  Progress silent;
  Runner runner(scratch.path(), silent, 1);
  LazyToolchain toolchain(toolchain_spec(arguments));
  Findings findings;
  Checked checked;
  append(findings, findings_of([&] {
           const ImportRequest request{existing_files(arguments.files),
                                       "",
                                       existing_files(arguments.binaries),
                                       scratch.path(),
                                       [&]() -> const Toolchain& { return toolchain.with(parts::profile_tool); },
                                       false};
           const ProfileData& profile = checked.profile.emplace(import_profiles(request, runner, findings));
           checked.coverage = profile.coverage();
           append(findings, CoverageGates().judge({.kind = profile.kind, .coverage = checked.coverage}));
           if (!request.binaries.empty() && !profile.is_recording)
             append(findings, check_fit(profile, request.binaries, toolchain, runner, checked.fit));
         }));
  // The logs go with the temporary directory.
  for (auto& finding : findings) finding.log.clear();

  const Json metrics = checked.metrics();
  if (arguments.json)
    print_json(arguments, findings, Json::object({{"kind", metrics["kind"]}, {"metrics", metrics}}));
  else if (checked.profile)
    print_output(arguments, describe_checked(*checked.profile, checked, !arguments.binaries.empty()) +
                                (findings.empty() ? "It passes every gate.\n" : ""));
  print_findings(findings);
  return exit_status(findings);
}

}  // namespace pgo::cli
