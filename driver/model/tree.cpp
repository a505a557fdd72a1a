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

std::string compiler_of(const Tree& tree) {
  if (!tree.origin.optimization.build_stage.empty()) return to_string(tree.origin.optimization.compiler);
  return !tree.binaries.empty() && contains(read_file(tree.binaries[0].file), "clang version ") ? "clang" : "gcc";
}

}  // namespace pgo
