#include "driver/workload/build.hpp"

#include <algorithm>

namespace pgo {

const Binary* Build::find(std::string_view target) const {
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

const Binary& Build::select(std::string_view target, const Location& where) const {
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

std::vector<Binary> Build::optimized() const {
  std::vector<Binary> chosen;
  std::ranges::copy_if(binaries, std::back_inserter(chosen), &Binary::optimized);
  return chosen;
}

Json Build::to_json() const {
  Json list = Json::array();
  for (const auto& binary : binaries) {
    list.push(Json::object({{"target", binary.target},
                            {"file", binary.file},
                            {"executable", binary.executable},
                            {"optimized", binary.optimized}}));
  }
  return Json::object({{"directory", directory}, {"source", source}, {"binaries", list}, {"emulator", emulator}});
}

Build Build::from_json(const Json& json) {
  Build build{json["directory"].text(), json["source"].text(), {}, json["emulator"].texts()};
  for (const auto& item : json["binaries"].items()) {
    build.binaries.push_back(
        {item["target"].text(), item["file"].text(), item["executable"].boolean(), item["optimized"].boolean()});
  }
  return build;
}

}  // namespace pgo
