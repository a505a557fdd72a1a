// `check`: any profile, from anywhere, through the same gates as a training.
#include <algorithm>

#include "driver/cli/commands.hpp"
#include "driver/report/summary.hpp"
#include "driver/tools/bolt.hpp"
#include "stages/common/intake.hpp"

namespace pgo::cli {
namespace {

class LazyToolchain {
 public:
  explicit LazyToolchain(std::string wish) : wish_(std::move(wish)) {}
  const Toolchain& with(const std::string& tool) {
    if (!toolchain_) toolchain_ = Toolchain::choose(wish_, {tool});
    throw_if_error(toolchain_->missing({tool}));
    return *toolchain_;
  }

 private:
  std::string wish_;
  std::optional<Toolchain> toolchain_;
};

Paths existing_files(const Strings& names) {
  Paths files;
  for (const auto& name : names) {
    const Paths found = is_folder(name) ? files_below(name) : Paths{name};
    if (found.empty() || !is_file(found[0]))
      fail(codes::missing_input, fmt::format("there is no file at {}", name), "Mend the path.");
    for (const auto& file : found) files.push_back(resolve(fs::current_path(), file));
  }
  return files;
}

Findings check_fit(const Profile& profile, const Paths& binaries, LazyToolchain& toolchain, Runner& runner,
                   Json& metrics) {
  std::set<std::string, std::less<>> names;
  for (const auto& binary : binaries) {
    const ElfFacts facts = read_elf(binary).value_or(ElfFacts{});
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
    std::erase_if(executed, [](const FunctionCount& function) { return function.name == "main"; });
    if (executed.empty() || std::ranges::any_of(executed, is_defined)) return {};
    const bool all_static = std::ranges::all_of(
        executed, [](const FunctionCount& function) { return bare_symbol(function.name) != function.name; });
    return {
        make_finding(all_static ? Severity::warning : Severity::error, codes::stale_profile,
                     "apart from main, the binary has none of the functions that the profile saw",
                     "The profile is probably of another program. For an exact match, name the instrumented binary.")};
  }
  Staleness staleness;
  double matched = 0;
  for (const auto& function : profile.counts) {
    if (!function.name.ends_with("@PLT")) staleness.add(function, is_defined(function));
    if (is_defined(function)) matched += static_cast<double>(function.count);
  }
  if (matched > 0 && binaries.size() == 1) {
    staleness.add_misfit(matched *
                         bolt::stale_share(toolchain.with("llvm-bolt"), runner, binaries[0], profile.files.at("")));
  }
  staleness.write_to(metrics);
  Findings findings = StaleGate().judge(metrics);
  if (!read_elf(binaries[0]).value_or(ElfFacts{}).has_relocations()) {
    findings.push_back(
        warning(codes::no_relocations,
                fmt::format("{} has no relocations, so BOLT cannot reorder its functions", binaries[0].string()),
                "Link it with -Wl,-q."));
  }
  return findings;
}

std::string format_metrics(const Json& metrics, bool has_binaries) {
  const ProfileKind kind = profile_kind_named(metrics["kind"].text()).value_or(ProfileKind::ir);
  const bool is_recording = metrics["kind"].text() == "recording";
  const bool by_file = is_recording && !has_binaries;
  std::string text =
      by_file
          ? fmt::format("This is a recording of {}. Name its program with --binary to see functions.\n",
                        counted(metrics["samples"].count(), "sample"))
          : fmt::format("This is {}: {}.\n", is_recording ? "a recording" : describe(kind), describe_profile(metrics));
  if (metrics.has_key("stale"))
    text += fmt::format("{} of it does not fit the binary.\n", format_percent(metrics["stale"].number()));
  std::vector<Strings> rows;
  for (const auto& function : metrics["hottest"].items()) {
    rows.push_back({fmt::format("{:>6}", format_percent(function["share"].number())),
                    shorten(printable(function["name"].text()), 110)});
  }
  return text + (by_file ? "Hottest files:\n" : "Hottest functions:\n") + format_table(rows);
}

}  // namespace

ExitStatus check(const Arguments& arguments) {
  const TemporaryDirectory scratch;
  Progress silent;
  Runner runner(scratch.path(), silent, 1);
  LazyToolchain toolchain(llvm_wish(arguments));
  Findings findings;
  Json metrics = Json::object();
  append(findings, findings_of([&] {
           const Intake intake{existing_files(arguments.files),
                               "",
                               existing_files(arguments.binaries),
                               scratch.path(),
                               [&]() -> const Toolchain& { return toolchain.with("llvm-profdata"); },
                               false};
           const Profile profile = take_in(intake, runner, findings);
           metrics = profile_metrics(profile);
           append(findings, CoverageGates().judge(metrics, {}));
           if (!intake.binaries.empty() && !profile.is_recording)
             append(findings, check_fit(profile, intake.binaries, toolchain, runner, metrics));
         }));
  // The logs go with the temporary directory.
  for (auto& finding : findings) finding.log.clear();

  if (arguments.json)
    print_json(arguments, findings, Json::object({{"kind", metrics["kind"]}, {"metrics", metrics}}));
  else if (metrics.has_key("kind"))
    print_output(arguments, format_metrics(metrics, !arguments.binaries.empty()) +
                                (findings.empty() ? "It passes every gate.\n" : ""));
  print_findings(findings);
  return exit_status(findings);
}

}  // namespace pgo::cli
