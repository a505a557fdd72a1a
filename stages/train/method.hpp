// How a training gets its profile, and what "auto" comes to on this machine.
#pragma once

#include "driver/findings/finding.hpp"
#include "driver/formats/profile_kind.hpp"
#include "driver/model/tree.hpp"

namespace pgo {

enum class Method : uint8_t { automatic, instrument, branches, steps, samples };

const Strings& method_names();
std::string_view to_string(Method method);
Method method_named(std::string_view name);

// Says why a method cannot work; empty if it can. It is asked only when the answer matters.
using Obstacles = std::function<std::string(Method)>;

// Finds this machine's obstacles by trying each method. Those to `instrument` depend on the binaries.
Obstacles obstacles_here(ProfileKind kind, const std::vector<Binary>& binaries);

struct Choice {
  Method method = Method::instrument;
  std::string reason;
};

// Throws no-branch-records or missing-tool, naming the methods that do work.
Choice choose_method(Method requested, ProfileKind kind, const Obstacles& obstacles);

}  // namespace pgo
