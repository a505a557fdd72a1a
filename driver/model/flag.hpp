// The flags that the driver adds, as data. The injector, the wrapper and the exports only render them.
#pragma once

#include <set>

#include "driver/model/json_mapping.hpp"
#include "driver/util/json.hpp"

namespace pgo {

struct InjectedFlag {
  enum class Step : uint8_t { compile, link, both, bolt };
  // Some flags give way to the project's own.
  enum class Unless : uint8_t { never, debug_info, prefix_map };

  enum class Reach : uint8_t {
    all,
    trained,      // not the targets that the training never ran
    executables,  // and code that cannot end up in a shared library
    programs,     // the executables that the plan names
  };

  Strings arguments;
  Step step;
  // For `plan` and the reports.
  std::string reason;
  Unless unless = Unless::never;
  Reach reach = Reach::all;
  // False if it only serves the driver's own checks and caches, and so stays out of an export.
  bool is_portable = true;
};
using InjectedFlags = std::vector<InjectedFlag>;

struct FlagPlan {
  InjectedFlags flags = {};
  Strings untrained_targets = {};
  Strings programs = {};

  // In the plan's order, without those that give way.
  Strings arguments(InjectedFlag::Step step, const std::set<InjectedFlag::Reach>& reaches) const;
  // What every C and C++ file of the target gets.
  Strings compile_arguments(bool is_trained = true) const;
  Strings yielding(InjectedFlag::Unless unless) const;
  FlagPlan portable() const;
};

std::string_view to_string(InjectedFlag::Step step);
// As the reports have them.
Json flags_json(const InjectedFlags& flags);

}  // namespace pgo
