#include "driver/model/tree.hpp"

#include <algorithm>

namespace pgo {

const Binary* Tree::find(std::string_view target) const {
  if (!target.empty()) {
    const auto found = std::ranges::find(binaries, target, &Binary::target);
    return found == binaries.end() ? nullptr : &*found;
  }
  // Where only libraries are optimized, the program that drives them will do.
  for (const bool must_be_optimized : {true, false}) {
    const auto fits = [&](const Binary& each) { return each.executable && (each.optimized || !must_be_optimized); };
    const auto count = std::ranges::count_if(binaries, fits);
    if (count > 0) return count == 1 ? &*std::ranges::find_if(binaries, fits) : nullptr;
  }
  return nullptr;
}

const Binary& Tree::select(std::string_view target, const Location& where) const {
  if (const Binary* binary = find(target)) return *binary;
  Strings all;
  Strings executables;
  for (const auto& binary : binaries) {
    all.push_back(binary.target);
    if (binary.executable) executables.push_back(binary.target);
  }
  if (!target.empty()) {
    throw Failure(where.complaint(fmt::format("the build makes no executable or shared library named \"{}\"", target),
                                  suggest(target, all) + " Other targets must be listed in project.targets."));
  }
  if (executables.empty()) {
    throw Failure(where.complaint("${binary} needs an executable, and the build makes none",
                                  "Add the program that runs the library to project.targets."));
  }
  throw Failure(
      where.complaint(fmt::format("${{binary}} could mean any of: {}", join_some(executables)),
                      fmt::format("Write ${{binary:{0}}}, or $PGO_BINARY_{0} in shell text.", executables[0])));
}

std::vector<Binary> Tree::optimized() const {
  std::vector<Binary> chosen;
  std::ranges::copy_if(binaries, std::back_inserter(chosen), &Binary::optimized);
  return chosen;
}

Tree Tree::moved_to(const fs::path& other) const {
  Tree moved = *this;
  moved.directory = other;
  for (auto& binary : moved.binaries) binary.file = other / binary.file.lexically_relative(directory);
  return moved;
}

Json Tree::to_json() const {
  Json list = Json::array();
  for (const auto& binary : binaries) {
    list.push(Json::object({{"target", binary.target},
                            {"file", binary.file},
                            {"executable", binary.executable},
                            {"optimized", binary.optimized},
                            {"trainer", binary.is_trainer}}));
  }
  return Json::object({{"directory", directory},
                       {"source", source},
                       {"binaries", list},
                       {"emulator", emulator},
                       {"digest", digest},
                       {"origin", Json::object({{"build_directory", origin.build_directory},
                                                {"targets", origin.targets},
                                                {"profile", origin.profile},
                                                {"trained_functions", origin.trained_functions},
                                                {"stray_profiles", origin.stray_profiles},
                                                {"has_install_rules", origin.has_install_rules},
                                                {"install_inputs", origin.install_inputs},
                                                {"install_prefix", origin.install_prefix},
                                                {"splits_dwarf", origin.splits_dwarf},
                                                {"is_relinked_on_purpose", origin.is_relinked_on_purpose},
                                                {"static_libraries", origin.static_libraries},
                                                {"optimization", origin.optimization.to_json()},
                                                {"system", to_string(origin.system)},
                                                {"install_command", origin.install_command},
                                                {"test_command", origin.tests.command},
                                                {"tests_take_filters", origin.tests.takes_filters},
                                                {"tests_follow_mirror", origin.tests.follows_mirror},
                                                {"site", origin.site},
                                                {"source_copy", origin.source_copy},
                                                {"compiled_source", origin.compiled_source},
                                                {"environment", origin.environment},
                                                {"opaque_functions", origin.opaque_functions},
                                                {"processor_flags", origin.processor_flags},
                                                {"expects_one_thread", origin.expects_one_thread}})}});
}

Tree Tree::from_json(const Json& json) {
  const Json& origin = json["origin"];
  Tree tree{.directory = json.text_at("directory"),
            .source = json["source"].text(),
            .binaries = {},
            .emulator = json["emulator"].texts(),
            .digest = json["digest"].text(),
            .origin = {.build_directory = origin["build_directory"].text(),
                       .targets = origin["targets"].texts(),
                       .profile = origin["profile"].text(),
                       .trained_functions = origin["trained_functions"].text(),
                       .stray_profiles = origin["stray_profiles"].text(),
                       .has_install_rules = origin["has_install_rules"].boolean(),
                       .install_inputs = origin["install_inputs"].paths(),
                       .install_prefix = origin["install_prefix"].text(),
                       .splits_dwarf = origin["splits_dwarf"].boolean(),
                       .is_relinked_on_purpose = origin["is_relinked_on_purpose"].boolean(),
                       .static_libraries = origin["static_libraries"].paths(),
                       .optimization = Optimization::from_json(origin["optimization"]),
                       .system = system_named(origin["system"].text()).value_or(SystemKind{}),
                       .install_command = origin["install_command"].texts(),
                       .tests = {origin["test_command"].texts(), origin["tests_take_filters"].boolean(),
                                 origin["tests_follow_mirror"].boolean()},
                       .environment = origin["environment"].text_members(),
                       .site = origin["site"].text(),
                       .source_copy = origin["source_copy"].text(),
                       .compiled_source = origin["compiled_source"].text(),
                       .opaque_functions = origin["opaque_functions"].texts(),
                       .processor_flags = origin["processor_flags"].texts(),
                       .expects_one_thread = origin["expects_one_thread"].boolean()}};
  for (const auto& item : json["binaries"].items()) {
    tree.binaries.push_back({item.text_at("target"), item.text_at("file"), item["executable"].boolean(),
                             item["optimized"].boolean(), item["trainer"].boolean()});
  }
  return tree;
}

}  // namespace pgo
