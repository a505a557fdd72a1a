// What a benchmark found.
#pragma once

#include <span>

#include "driver/findings/finding.hpp"
#include "driver/model/breakdown.hpp"
#include "driver/util/paired_timing.hpp"

namespace pgo {

enum class Verdict : uint8_t {
  faster,
  slower,
  same,     // the interval is narrow, and holds 1
  unclear,  // it is too wide to tell
};
std::string_view to_string(Verdict verdict);
Verdict verdict_on(const Speedup& speedup);

// How the sides were measured.
struct TimingMethod {
  enum class Clock : uint8_t { wall, cpu, score };
  Clock clock = Clock::wall;
  // The sides ran at the same time on one core, and not one after the other.
  bool shares_core = false;
  std::string reason = {};
  bool higher_is_better = false;  // of a score
  // A server and its client kept to one core.
  bool pins_server = false;

  std::string describe() const;
};
std::string_view to_string(TimingMethod::Clock clock);

// Below this, starting the process and the clock's jitter are much of what is measured.
inline constexpr double shortest_useful_seconds = 0.02;

// One of the trees that were timed.
struct MeasuredSide {
  std::string stage;
  std::vector<double> seconds = {};  // of each round: processor time if that is the clock, else wall time
  std::vector<double> scores = {};   // of each round, if a score is the clock
  Speedup speedup = {};              // over the reference
  // A stored result may lack these.
  std::optional<uint64_t> peak_bytes = {};
  std::optional<uint64_t> size_bytes = {};  // of its optimized binaries together
  // The cost of each round for each case, by its name: as `seconds`, or from its score.
  std::map<std::string, std::vector<double>> case_seconds = {};
};

struct CaseSpeedup {
  std::string name;
  Speedup speedup;
  // A speed-up below this is a loss.
  double limit = 0;

  // Its estimate is nearer to a loss than to none.
  bool is_suspect() const { return speedup.ratio < (1 + limit) / 2; }
};

inline constexpr double default_max_slowdown = 0.02;

struct Measurement {
  // The first is the reference. There are none where nothing could be timed, as under an emulator.
  std::vector<MeasuredSide> sides;
  // Where the sides gave different output. A gate decides whether that matters.
  Findings output_findings;
  TimingMethod method = {};
  std::optional<Breakdown> breakdown = {};

  const MeasuredSide& reference() const { return sides.at(0); }
  std::span<const MeasuredSide> compared() const { return std::span(sides).subspan(sides.empty() ? 0 : 1); }
  // Null if the stage is not among the compared sides.
  const MeasuredSide* find(const std::string& stage) const;

  void forget(const std::string& stage);

  // It was behind, and left the later rounds to the others.
  bool has_left_early(const MeasuredSide& side) const { return side.seconds.size() < reference().seconds.size(); }

  // Whether it mostly timed the start of a process.
  bool is_too_short() const;

  // Of one run. It follows from the reference's time and the speed-up, so that the two never disagree.
  double typical_seconds(const MeasuredSide& side) const { return median(reference().seconds) / side.speedup.ratio; }
  // The cost of each round; less is better.
  std::vector<double> costs(const MeasuredSide& side) const;
  Speedup speedup_of(const MeasuredSide& side, const MeasuredSide& over, double comparisons = 1) const;
  // Over the reference. The fastest side is the one that gets reported, and it may only have been the luckiest, so the
  // interval allows for its rivals.
  Speedup gain_of(const MeasuredSide& side) const;

  // Over the reference, the slowest first.
  std::vector<CaseSpeedup> cases_of(const MeasuredSide& side, double max_slowdown = default_max_slowdown) const;
  // The cases on which the side is measurably slower than the reference by more than this share, the slowest first.
  // One that has left early gets no benefit of the doubt.
  std::vector<CaseSpeedup> losses_of(const MeasuredSide& side, double max_slowdown) const;
  // A compared side's entry in the result.
  Json to_json(const MeasuredSide& side) const;
  void write(Json& metrics, Json& details) const;
  static Measurement read(const Json& metrics, const Json& details);
};

}  // namespace pgo
