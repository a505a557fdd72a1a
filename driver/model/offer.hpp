// What a stage will make, as far as the recipe alone tells. Like the artifacts themselves, an offer carries its
// origin, so no stage has to look further back than its own inputs.
#pragma once

#include "driver/formats/profile_kind.hpp"
#include "driver/model/requirements.hpp"
#include "driver/tools/build_files.hpp"

namespace pgo {

struct Workload;

struct TreeOffer {
  enum class Form : uint8_t { built, rewritten, installed };
  Form form = Form::built;
  std::string build_stage = {};  // the one that compiled it
  std::optional<ProfileKind> instrumented = {};
  std::string lto = {};
  bool emulated = false;
  fs::path bolt_runtime = {};  // the target's, if the recipe names one
  // The workload of its latest training, if it had one.
  const Workload* training = nullptr;
  // The identity of the workload whose slow cases that training takes in, if any.
  std::string learns_from = {};
  // All the requirements that the build meets. They are known once the graph is solved.
  Requirements built_for = {};
  // Builds with the same source and toolchain can share the compiler's front end.
  std::string compilation = {};
  // Builds with the same configuration have the same targets.
  std::string configuration = {};
  // The stage whose profile it is compiled with, if any.
  std::string profile_stage = {};
  // The driver can add flags to its build.
  bool takes_flags = false;
  // The functions that BOLT is to leave alone.
  Strings bolt_exclusions = {};
  SystemKind system = {};
  fs::path source = {};  // empty for files that were built elsewhere
};

struct ProfileOffer {
  ProfileKind kind = ProfileKind::ir;
  // These three are empty for a profile that is imported.
  const Workload* training = nullptr;
  std::string trained_stage = {};
  std::string trained_lto = {};
  std::string learns_from = {};
  // What a build must have in common with the trained one for the profile to fit.
  Requirements of_its_users = {};
};

// For a profile of which nothing more is known.
inline ProfileOffer offer_of(ProfileKind kind) {
  ProfileOffer offer{kind};
  // A build that is optimized from samples is what gets sampled next.
  if (kind == ProfileKind::sample)
    offer.of_its_users.needs = {{Need::line_tables, "the next sampling"}, {Need::build_id, "the next sampling"}};
  return offer;
}

struct MeasurementOffer {
  Strings sides = {};  // the stages that are timed; the first is the reference
  // What a side must meet to be installed.
  bool needs_same_output = true;
  std::optional<double> max_slowdown = {};
  std::optional<double> min_speedup = {};
};

struct Offer {
  std::optional<TreeOffer> tree = {};
  std::optional<ProfileOffer> profile = {};
  MeasurementOffer measurement = {};
};

}  // namespace pgo
