// The stages that an install may choose from, as its key "of" names them.
#pragma once

#include "driver/engine/links.hpp"
#include "stages/install/choice.hpp"

namespace pgo {

class InstallCandidates {
 public:
  explicit InstallCandidates(const Fields& fields);

  bool empty() const { return named_.empty(); }
  bool includes(const std::string& stage) const;
  // Puts them in the order of preference, and finds the benchmarks that time them.
  void connect(Links& links);

  // The first is wanted unless it is slower. Otherwise the simplest is.
  bool has_favourite() const { return has_favourite_; }
  const Preferences& preferences() const { return preferences_; }
  const std::map<std::string, MeasurementOffer>& benchmarks() const { return benchmarks_; }

 private:
  void rank(Links& links, const Strings& as_written);

  std::vector<Reference> named_;
  std::vector<Reference> to_beat_;
  bool has_favourite_ = false;
  // Without a choice, a loss fails the run.
  bool is_a_choice_ = true;
  Preferences preferences_;
  std::map<std::string, MeasurementOffer> benchmarks_;
};

}  // namespace pgo
