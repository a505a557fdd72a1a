#include "driver/profile/gates.hpp"

#include <ranges>

namespace pgo {
namespace {

constexpr double useless_total = 100;
constexpr double doubtful_total = 10'000;
constexpr double doubtful_coverage = 0.01;
constexpr double useless_stale_share = 0.5;
constexpr double doubtful_stale_share = 0.1;

constexpr const char* train_more =
    "Train on work like the real thing: the compiler treats code that training missed as cold.";

}  // namespace

Gate Gate::read(const Fields& gates, std::string_view key, double least, double most) {
  if (gates.raw(key).is_boolean()) return {gates.raw(key).boolean(), std::nullopt};
  return {true, gates.number(key, least, most)};
}

CoverageGates::CoverageGates(const Fields& stage) {
  const Fields gates = stage.object("gates", "coverage_gates");
  min_functions_ = Gate::read(gates, "min_functions", 0, 1e9);
  min_samples_ = Gate::read(gates, "min_samples", 0, 1e18);
  if (!gates.raw("require_functions").is_boolean()) required_ = gates.texts("require_functions");
}

Findings CoverageGates::judge(const Profile& profile) const {
  const Coverage& coverage = profile.coverage;
  Findings findings;
  const auto thin = [&](Severity severity, std::string message) {
    findings.push_back(make_finding(severity, codes::thin_profile, std::move(message), train_more));
  };
  const auto total = static_cast<double>(coverage.samples);
  const std::string holds = fmt::format("the profile holds only {}", counted(coverage.samples, "count"));
  if (min_samples_.on && total < min_samples_.limit.value_or(useless_total)) {
    thin(Severity::error, fmt::format("{}; min_samples is {}", holds, min_samples_.limit.value_or(useless_total)));
  } else if (min_samples_.on && !min_samples_.limit && total < doubtful_total) {
    thin(Severity::warning, holds + ", which is too few to tell hot code from cold");
  }

  const auto executed = static_cast<double>(coverage.functions);
  const std::string ran = fmt::format("training ran only {}", counted(coverage.functions, "function"));
  if (min_functions_.on && executed < min_functions_.limit.value_or(0)) {
    thin(Severity::error, fmt::format("{}; min_functions is {}", ran, min_functions_.limit.value_or(0)));
  } else if (min_functions_.on && !min_functions_.limit && coverage.known_functions &&
             executed < doubtful_coverage * static_cast<double>(*coverage.known_functions)) {
    thin(Severity::warning, fmt::format("{} of {}", ran, format_count(*coverage.known_functions)));
  }

  if (required_.empty()) return findings;
  Strings profiled;
  for (const auto& function : hottest(profile.counts(), SIZE_MAX)) profiled.push_back(function.name);
  const Strings unknown = FunctionNames(required_).unknown_among(profiled);
  Strings absent = required_;
  std::erase_if(absent, [&](const std::string& wanted) { return !has(unknown, wanted); });
  if (!absent.empty()) {
    findings.push_back(
        error(codes::thin_profile, fmt::format("required functions have no counts: {}", join_some(absent)),
              "Make the workload reach them. For BOLT, if they run in a process that is killed or calls _exit, add "
              "\"continuous\": true. A very small function may have been inlined: name its caller."));
  }
  return findings;
}

void Staleness::add(const FunctionCount& function, bool fits) {
  total_ += static_cast<double>(function.count);
  if (fits) return;
  stale_ += static_cast<double>(function.count);
  lost_.push_back(function);
}

Findings StaleGate::judge(const Fit& fit) const {
  const double share = fit.stale_share;
  const double limit = gate_.limit.value_or(useless_stale_share);
  if (!gate_.on || share <= gate_.limit.value_or(doubtful_stale_share)) return {};
  std::string message = fmt::format("{} of the profile's counts no longer fit the code", format_percent(share));
  if (share > limit) message += fmt::format(" (max_stale is {})", limit);
  Strings names;
  for (const auto& function : fit.stale_functions | std::views::take(3)) names.push_back(brief_name(function.name));
  if (!names.empty()) message += "; most are in " + join(names, ", ");
  return {make_finding(share > limit ? Severity::error : Severity::warning, codes::stale_profile, message,
                       "Train again on this source, with the same flags and defines as this build.")};
}

}  // namespace pgo
