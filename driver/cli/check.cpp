// `check`: any profile, from anywhere, through the same gates as a training.
#include <algorithm>

#include "driver/cli/commands.hpp"
#include "driver/profile/fit.hpp"
#include "driver/profile/import.hpp"
#include "driver/report/summary.hpp"
#include "driver/tools/bolt.hpp"

namespace pgo::cli {
namespace {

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

Findings check_fit(const ProfileData& profile, const Paths& binaries,
                   const std::function<const Toolchain&(const std::string& tool)>& toolchain_with, Runner& runner,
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
                         bolt::stale_share(toolchain_with("llvm-bolt"), runner, binaries[0], profile.files.at("")));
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

std::string describe_checked(const ProfileData& profile, const Coverage& coverage, const std::optional<Fit>& fit,
                             bool has_binaries) {
  const bool by_file = profile.is_recording && !has_binaries;
  std::string text =
      by_file ? fmt::format("This is a recording of {}. Name its program with --binary to see functions.\n",
                            counted(coverage.samples, "sample"))
              : fmt::format("This is {}: {}.\n", profile.is_recording ? "a recording" : describe(profile.kind),
                            describe_coverage(coverage));
  if (fit) text += fmt::format("{} of it does not fit the binary.\n", format_percent(fit->stale_share));
  std::vector<Strings> rows;
  for (const auto& function : coverage.hottest)
    rows.push_back({fmt::format("{:>6}", format_percent(function.share)), printable(brief_name(function.name))});
  return text + (by_file ? "Hottest files:\n" : "Hottest functions:\n") + format_table(rows);
}

}  // namespace

ExitStatus check(const Arguments& arguments) {
  const TemporaryDirectory scratch;
  Runner runner(scratch.path());
  std::optional<Toolchain> toolchain;
  const auto toolchain_with = [&](const std::string& tool) -> const Toolchain& {
    if (!toolchain) toolchain = Toolchain::choose(ToolchainRequest::parse(toolchain_spec(arguments)), {tool});
    throw_if_error(toolchain->missing({tool}));
    return *toolchain;
  };
  // A finding can end the check at any point, and what is known by then is still shown.
  Findings findings;
  std::optional<ProfileData> profile;
  Coverage coverage;
  std::optional<Fit> fit;
  append(findings, findings_of([&] {
           const ImportRequest request{existing_files(arguments.files),
                                       "",
                                       existing_files(arguments.binaries),
                                       scratch.path(),
                                       [&]() -> const Toolchain& { return toolchain_with(parts::profile_tool); },
                                       false};
           profile = import_profiles(request, runner, findings);
           coverage = profile->coverage();
           append(findings, CoverageGates().judge({.kind = profile->kind, .coverage = coverage}));
           if (!request.binaries.empty() && !profile->is_recording)
             append(findings, check_fit(*profile, request.binaries, toolchain_with, runner, fit));
         }));
  // The logs go with the temporary directory.
  for (auto& finding : findings) finding.log.clear();

  Json metrics = Json::object();
  if (profile) {
    metrics.set("kind", profile->is_recording ? "recording" : to_string(profile->kind));
    metrics.set_all(coverage.to_json());
  }
  if (fit) metrics.set_all(fit->to_json());
  if (arguments.json)
    print_json(arguments, findings, Json::object({{"kind", metrics["kind"]}, {"metrics", metrics}}));
  else if (profile)
    print_output(arguments, describe_checked(*profile, coverage, fit, !arguments.binaries.empty()) +
                                (findings.empty() ? "It passes every gate.\n" : ""));
  print_findings(findings);
  return exit_status(findings);
}

}  // namespace pgo::cli
