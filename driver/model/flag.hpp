// A flag that the driver adds, with the reason that `plan` and the reports show for it.
#pragma once

#include "driver/util/json.hpp"

namespace pgo {

struct InjectedFlag {
  enum class Step : uint8_t { compile, link, both, bolt };
  // Some flags give way to the project's own.
  enum class Unless : uint8_t { never, debug_info, prefix_map };

  Strings arguments;
  Step step;
  std::string reason;
  Unless unless = Unless::never;
};

using InjectedFlags = std::vector<InjectedFlag>;

std::string_view to_string(InjectedFlag::Step step);
Json flags_json(const InjectedFlags& flags);

}  // namespace pgo
