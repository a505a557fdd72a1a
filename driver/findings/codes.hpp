// The stable names of findings. Each has a page in docs/findings.md, which `explain` prints.
#pragma once

#include <cstdint>
#include <string_view>

namespace pgo {

enum class ExitStatus : uint8_t { done = 0, failed = 1, bad_input = 2, unsupported = 3, rejected = 4 };

struct Code {
  std::string_view name;
  ExitStatus status;  // when the finding is an error
};

namespace codes {

inline constexpr Code invalid_recipe{"invalid-recipe", ExitStatus::bad_input};
inline constexpr Code invalid_usage{"invalid-usage", ExitStatus::bad_input};
inline constexpr Code bad_profile_pattern{"bad-profile-pattern", ExitStatus::bad_input};
inline constexpr Code missing_input{"missing-input", ExitStatus::bad_input};
inline constexpr Code foreign_file{"foreign-file", ExitStatus::bad_input};

inline constexpr Code missing_tool{"missing-tool", ExitStatus::unsupported};
inline constexpr Code mismatched_tools{"mismatched-tools", ExitStatus::unsupported};
inline constexpr Code rehearsal_failed{"rehearsal-failed", ExitStatus::unsupported};
inline constexpr Code no_branch_records{"no-branch-records", ExitStatus::unsupported};
inline constexpr Code low_resources{"low-resources", ExitStatus::unsupported};
inline constexpr Code newer_format{"newer-format", ExitStatus::unsupported};

inline constexpr Code work_dir_busy{"work-dir-busy", ExitStatus::failed};
inline constexpr Code build_failed{"build-failed", ExitStatus::failed};
inline constexpr Code runaway_build{"runaway-build", ExitStatus::failed};
inline constexpr Code stray_write{"stray-write", ExitStatus::failed};
inline constexpr Code unconfined{"unconfined", ExitStatus::unsupported};
inline constexpr Code workload_failed{"workload-failed", ExitStatus::failed};
inline constexpr Code tool_failed{"tool-failed", ExitStatus::failed};
inline constexpr Code tool_crashed{"tool-crashed", ExitStatus::failed};
inline constexpr Code disk_full{"disk-full", ExitStatus::failed};
inline constexpr Code system_error{"system-error", ExitStatus::failed};
inline constexpr Code interrupted{"interrupted", ExitStatus::failed};
inline constexpr Code launcher_fallback{"launcher-fallback", ExitStatus::failed};
inline constexpr Code job_failed{"job-failed", ExitStatus::failed};
inline constexpr Code left_running{"left-running", ExitStatus::failed};
inline constexpr Code source_changed{"source-changed", ExitStatus::failed};

inline constexpr Code flags_not_applied{"flags-not-applied", ExitStatus::rejected};
inline constexpr Code flags_overridden{"flags-overridden", ExitStatus::rejected};
inline constexpr Code unoptimized_build{"unoptimized-build", ExitStatus::rejected};
inline constexpr Code lost_feature{"lost-feature", ExitStatus::rejected};
inline constexpr Code install_differs{"install-differs", ExitStatus::rejected};
inline constexpr Code over_limit{"over-limit", ExitStatus::rejected};
inline constexpr Code candidate_dropped{"candidate-dropped", ExitStatus::rejected};
inline constexpr Code other_stage_installed{"other-stage-installed", ExitStatus::rejected};
inline constexpr Code wrong_binary{"wrong-binary", ExitStatus::rejected};
inline constexpr Code unsuitable_binary{"unsuitable-binary", ExitStatus::rejected};
inline constexpr Code broken_binary{"broken-binary", ExitStatus::rejected};
inline constexpr Code no_build_id{"no-build-id", ExitStatus::rejected};
inline constexpr Code no_relocations{"no-relocations", ExitStatus::rejected};
inline constexpr Code no_symbols{"no-symbols", ExitStatus::rejected};
inline constexpr Code no_line_tables{"no-line-tables", ExitStatus::rejected};
inline constexpr Code skipped_functions{"skipped-functions", ExitStatus::rejected};
inline constexpr Code unknown_function{"unknown-function", ExitStatus::rejected};
inline constexpr Code cure_applied{"cure-applied", ExitStatus::rejected};
inline constexpr Code empty_profile{"empty-profile", ExitStatus::rejected};
inline constexpr Code thin_profile{"thin-profile", ExitStatus::rejected};
inline constexpr Code corrupt_profile{"corrupt-profile", ExitStatus::rejected};
inline constexpr Code stale_profile{"stale-profile", ExitStatus::rejected};
inline constexpr Code lost_counts{"lost-counts", ExitStatus::rejected};
inline constexpr Code method_changed{"method-changed", ExitStatus::rejected};
inline constexpr Code untrained_binary{"untrained-binary", ExitStatus::rejected};
inline constexpr Code wrong_profile_kind{"wrong-profile-kind", ExitStatus::rejected};
inline constexpr Code profile_version_mismatch{"profile-version-mismatch", ExitStatus::rejected};
inline constexpr Code build_id_mismatch{"build-id-mismatch", ExitStatus::rejected};
inline constexpr Code other_architecture{"other-architecture", ExitStatus::rejected};
inline constexpr Code output_differs{"output-differs", ExitStatus::rejected};
inline constexpr Code unstable_output{"unstable-output", ExitStatus::rejected};
inline constexpr Code below_speedup{"below-speedup", ExitStatus::rejected};
inline constexpr Code small_gain{"small-gain", ExitStatus::rejected};
inline constexpr Code over_budget{"over-budget", ExitStatus::rejected};
inline constexpr Code lever_offered{"lever-offered", ExitStatus::rejected};
inline constexpr Code lever_rejected{"lever-rejected", ExitStatus::rejected};
inline constexpr Code needs_atomic_counters{"needs-atomic-counters", ExitStatus::rejected};
inline constexpr Code slower_case{"slower-case", ExitStatus::rejected};
inline constexpr Code not_timed{"not-timed", ExitStatus::rejected};
inline constexpr Code short_workload{"short-workload", ExitStatus::rejected};
inline constexpr Code benchmark_on_training{"benchmark-on-training", ExitStatus::rejected};

}  // namespace codes
}  // namespace pgo
