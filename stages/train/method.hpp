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

// Each says why the method cannot work; empty if it can. They are asked only when the answer matters.
struct Obstacles {
  std::function<std::string()> instrument;
  std::function<std::string()> branches;
  std::function<std::string()> steps;
  std::function<std::string()> samples;

  // Finds this machine's obstacles by trying each method. It reports none for `instrument`.
  static Obstacles here(ProfileKind kind);
};

struct Choice {
  Method method = Method::instrument;
  std::string reason;
};

// Throws no-branch-records or missing-tool, naming the methods that do work.
Choice choose_method(Method requested, ProfileKind kind, const Obstacles& obstacles);

// Why BOLT cannot instrument the tree on this machine; empty if it can.
std::string lack_of_memory_to_instrument(const Tree& tree);

}  // namespace pgo
