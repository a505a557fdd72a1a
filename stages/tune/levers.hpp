// The things that `tune` can try. To add one, add its definition in levers.cpp, and a line to docs/tuning.md.
#pragma once

#include "driver/formats/profile_kind.hpp"
#include "driver/model/breakdown.hpp"
#include "driver/model/tree.hpp"
#include "driver/tools/toolchain.hpp"
#include "stages/tune/variant.hpp"

namespace pgo {

// What is known of a candidate after one run.
struct Evidence {
  const Tree& tree;
  bool had_huge_heap = false;
  bool had_huge_code = false;
};

struct Lever {
  std::string name;
  Variant variant;
  // Levers of one group exclude each other.
  std::string group = {};
  // The words that "allow" must have, and what the user then accepts.
  Strings needs = {};
  std::string price = {};
  // Why it cannot be tried on this program; empty if it can.
  std::string obstacle = {};
  // Returns the reason if the lever had no effect, and otherwise an empty string.
  std::function<std::string(const Evidence&)> why_no_effect = {};

  // The share of a workload's time that it could speed up, if samples can tell.
  std::function<double(const TimeSplit&)> share_of_time = {};

  // Where the lever can only be offered, this is its variant's `added_library`.
  fs::path library_for_an_offer = {};

  bool is_allowed_by(const Strings& allow) const;
};

using Levers = std::vector<Lever>;

// The build that tuning starts from.
struct StartingPoint {
  const Tree* tree = nullptr;
  const Toolchain* toolchain = nullptr;
  std::string lto = {};
  std::optional<ProfileKind> profile = {};
  std::string march = {};
};

// The cheap and likely ones first. Without a tree, only their names and needs mean anything.
Levers levers_for(const StartingPoint& start);

const Lever& lever_named(const Levers& levers, std::string_view name);
Variant variant_of(const Levers& levers, const Strings& names);

}  // namespace pgo
