#include "stages/bolt/opaque_functions.hpp"

namespace pgo {
namespace {

constexpr double hot_share = 0.05;

}  // namespace

Findings judge_opaque_functions(const std::set<std::string, std::less<>>& opaque, const std::string& target,
                                const std::vector<ProfileCounts>& profiles) {
  for (const auto& profile : profiles) {
    ProfileCounts missed = by_function(profile);
    std::erase_if(missed, [&](const FunctionCount& function) { return !opaque.contains(bare_symbol(function.name)); });
    if (missed.empty()) continue;
    const double share = static_cast<double>(total_count(missed)) / static_cast<double>(total_count(profile));
    if (share < hot_share) continue;
    Strings names;
    for (const auto& function : hottest(missed, missed.size()))
      names.push_back(brief_name(readable_name(function.name)));
    return {warning(codes::skipped_functions,
                    fmt::format("BOLT cannot follow the jumps of {} in {}, and leaves {} of what ran as it is",
                                join_some(names, 2), target, format_percent(share)),
                    "For an x86-64 executable, build with \"flags\": [\"-fno-pie\"] and \"link_flags\": [\"-no-pie\"]. "
                    "Otherwise try \"flags\": [\"-fno-jump-tables\"], and let the benchmark decide.")};
  }
  return {};
}

void excuse_skipped_functions(Findings& findings) {
  for (auto& finding : findings) {
    if (finding.is(codes::skipped_functions)) finding.severity = Severity::note;
  }
}

}  // namespace pgo
