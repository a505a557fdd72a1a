#include "driver/model/flag.hpp"

#include <algorithm>
#include <array>

namespace pgo {

std::string_view to_string(InjectedFlag::Step step) {
  constexpr std::array names{"compile", "link", "both", "bolt"};
  return names.at(static_cast<size_t>(step));
}

Strings FlagPlan::arguments(InjectedFlag::Step step, const std::set<InjectedFlag::Reach>& reaches) const {
  Strings all;
  for (const auto& flag : flags) {
    if (flag.unless == InjectedFlag::Unless::never && reaches.contains(flag.reach) &&
        (flag.step == step || flag.step == InjectedFlag::Step::both))
      append(all, flag.arguments);
  }
  return all;
}

Strings FlagPlan::compile_arguments(bool is_trained) const {
  using enum InjectedFlag::Reach;
  return arguments(InjectedFlag::Step::compile, {all, is_trained ? trained : all});
}

Strings FlagPlan::yielding(InjectedFlag::Unless unless) const {
  const auto flag = std::ranges::find(flags, unless, &InjectedFlag::unless);
  return flag == flags.end() ? Strings{} : flag->arguments;
}

FlagPlan FlagPlan::portable() const {
  FlagPlan plan = *this;
  std::erase_if(plan.flags, std::not_fn(&InjectedFlag::is_portable));
  return plan;
}

Json flags_json(const InjectedFlags& flags) {
  Json list = Json::array();
  for (const auto& flag : flags) {
    list.push(Json::object({{"flag", join(flag.arguments, " ")},
                            {"arguments", flag.arguments},
                            {"step", to_string(flag.step)},
                            {"reason", flag.reason}}));
  }
  return list;
}

}  // namespace pgo
