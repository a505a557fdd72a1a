// A stage's view of the graph while that is being solved. It can read the offers of others, and change none.
#pragma once

#include "driver/model/offer.hpp"
#include "driver/workload/workload.hpp"

namespace pgo {

class Links {
 public:
  virtual ~Links() = default;

  // These make an earlier stage's artifact an input, also where the recipe does not name that stage.
  virtual const TreeOffer& tree(const std::string& stage) = 0;
  virtual const ProfileOffer& profile(const std::string& stage) = 0;
  // The earlier stages that time any of these. Their measurements become inputs.
  virtual std::map<std::string, MeasurementOffer> measurements_of(const Strings& stages) = 0;
  // For a workload that another stage read from the recipe: what its placeholders name becomes an input here too.
  virtual void use(const Workload& workload) = 0;

  virtual void use_inputs_of(const std::string& stage) = 0;
  // Unless the stage names a toolchain of its own.
  virtual void use_toolchain_of(const std::string& stage) = 0;
  virtual const ToolchainSpec& toolchain() const = 0;
  virtual void complain(const Findings& findings) = 0;
};

struct SolvedStage {
  Offer offer;
  Requirements required;
  size_t position = 0;  // in the order of running
  bool writes_anywhere = false;
  bool is_candidate = false;
};

// By the stage's name.
using Solution = std::map<std::string, SolvedStage>;

}  // namespace pgo
