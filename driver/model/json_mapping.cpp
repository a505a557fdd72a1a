#include "driver/model/json_mapping.hpp"

#include <nlohmann/json.hpp>

#include "driver/model/breakdown.hpp"
#include "driver/model/flag.hpp"
#include "driver/model/tree.hpp"

template <>
struct nlohmann::adl_serializer<std::optional<double>> {
  static void to_json(json& out, const std::optional<double>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<double>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<double>());
  }
};

namespace pgo {

// The library finds these by the types of their arguments, so they cannot be private to this file.
// NOLINTBEGIN(misc-use-internal-linkage)
void to_json(nlohmann::json& out, SystemKind system) { out = to_string(system); }
void from_json(const nlohmann::json& in, SystemKind& system) {
  system = system_named(in.get<std::string>()).value_or(SystemKind{});
}
void to_json(nlohmann::json& out, const Optimization& made) { out = nlohmann::json::parse(made.to_json().dump()); }
void from_json(const nlohmann::json& in, Optimization& made) {
  made = Optimization::from_json(parse_json(in.dump()).value);
}
// NOLINTEND(misc-use-internal-linkage)

// Figures must all be there.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HotFunction, name, count, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimeSplit, stage, own, allocator, libraries, kernel, waiting, largest_library)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FunctionChange, name, seconds_before, seconds_after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Breakdown, before, after, not_sampled, trained_share, hottest, untrained, changes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InjectedFlag, arguments, step, unless, reach)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FlagPlan, flags, untrained_targets, programs)

// A record of an earlier release has fewer of these.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Binary, target, file, executable, optimized, is_trainer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TestSuite, command, takes_filters, follows_mirror)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TreeOrigin, build_directory, targets, profile, trained_functions,
                                                case_weights, stray_profiles, has_install_rules, install_inputs,
                                                install_prefix, splits_dwarf, is_relinked_on_purpose, static_libraries,
                                                optimization, system, install_command, tests, environment, site,
                                                source_copy, compiled_source, opaque_functions, processor_flags,
                                                expects_one_thread, outline)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Tree, directory, source, binaries, emulator, digest, origin)

namespace {

// Release 0.1 had other keys for these. It knew that CMake's tests are run by ctest, and did not write that down.
void rename_keys_of_first_release(nlohmann::json& tree) {
  if (!tree.contains("origin") || tree["origin"].contains("tests")) return;
  for (auto& binary : tree["binaries"]) binary["is_trainer"] = binary.value("trainer", false);
  nlohmann::json& origin = tree["origin"];
  const bool has_ctest = origin.value("system", "cmake") == "cmake";
  origin["tests"] = has_ctest ? ctest_suite() : TestSuite{origin.value("test_command", Strings{})};
}

}  // namespace

template <typename Struct>
Json as_json(const Struct& value) {
  return parse_json(nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)).value;
}

template <typename Struct>
Struct read_as(const Json& json) {
  try {
    nlohmann::json stored = nlohmann::json::parse(json.dump());
    if constexpr (std::is_same_v<Struct, Tree>) rename_keys_of_first_release(stored);
    return stored.get<Struct>();
  } catch (const nlohmann::json::exception& problem) {
    throw JsonError(problem.what(), json.origin().line);
  }
}

template Json as_json(const HotFunctions&);
template Json as_json(const Breakdown&);
template Json as_json(const FlagPlan&);
template Json as_json(const Tree&);
template HotFunctions read_as(const Json&);
template Breakdown read_as(const Json&);
template FlagPlan read_as(const Json&);
template Tree read_as(const Json&);

}  // namespace pgo
