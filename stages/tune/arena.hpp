// Builds and times the search's candidates. Each step goes into a journal, from which an interrupted search is replayed
// up to where it stopped.
#pragma once

#include "stages/benchmark/measure.hpp"
#include "stages/tune/maker.hpp"
#include "stages/tune/search.hpp"
#include "stages/tune/vetting.hpp"

namespace pgo {

struct ArenaRequest {
  const Levers& levers;
  std::string start_stage;
  const Tree& start;
  // With no sides and no plan.
  MeasureRequest timing;
  TuningLimits limits;
  // Changes whenever an earlier search no longer holds.
  std::string identity;
};

class BuildArena : public Arena {
 public:
  BuildArena(ArenaRequest request, Maker& maker, const Workspace& workspace);

  std::string prepare(const Strings& candidate) override;
  Timings race(const std::vector<Strings>& candidates, size_t rounds) override;
  double seconds_spent() const override { return spent_; }
  double seconds_per_run() const override { return seconds_per_run_; }
  double seconds_to_prepare(const Strings& candidate) const override;

  // Times one run of the starting build, on which all time estimates are based.
  void begin(double seconds_to_build);
  double time_one_run(const BoundWorkload& bound);
  // A few rounds of the starting build beside these. Gives the "leader", and a "breakdown" if there were samples.
  Json compare_with(const std::vector<NamedTree>& rivals, MeasureRequest timing);
  // Builds the candidate again, since others may have used its build directory. Throws if it is rejected.
  Outputs deliver(const Strings& candidate);
  // Frees the disk.
  void remove_all_but(const Strings& candidate) const;

  // lever-rejected, for each candidate that misbehaved.
  const Findings& findings() const { return findings_; }
  // Its peak memory beside the start's, in words.
  std::string memory_of(const Strings& candidate) const;

 private:
  Json step(const std::string& key, const std::function<Json()>& work);
  Json make_and_vet(const Strings& candidate, Outputs& outputs);
  fs::path directory_of(const Strings& candidate) const;
  Workspace scratch();
  bool takes_a_compile(const Variant& variant) const;

  ArenaRequest request_;
  Maker& maker_;
  const Workspace& workspace_;
  // For timed runs. Their logs must lie in their own directory, or the sides would seem to write to a shared file.
  Runner timing_runner_;
  Json journal_;
  std::set<std::string> charged_;
  double spent_ = 0;
  double seconds_per_run_ = 1;
  size_t races_ = 0;
  // By the candidate's name: what `make_and_vet` gave.
  std::map<std::string, Json> prepared_;
  std::set<std::pair<std::string, Strings>> compilations_;
  // How long the latest compile, link and BOLT step each took.
  std::map<std::string, double> seconds_by_kind_;
  Findings findings_;
};

}  // namespace pgo
