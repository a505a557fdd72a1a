#include "stages/benchmark/output_history.hpp"

#include <algorithm>

namespace pgo {

void OutputHistory::add(const WorkloadResult& result) {
  ++runs_;
  for (const auto& [what, digest] : result.observed) {
    Output& output = outputs_[what];
    output.digests.insert(digest);
    ++output.runs;
    output.is_declared = !result.undeclared.contains(what);
  }
  for (const auto& [what, lines] : result.lines) {
    for (const size_t line : lines) ++outputs_[what].lines[line];
  }
}

Strings OutputHistory::differences_from(const OutputHistory& reference) const {
  Strings differing;
  for (const auto& [what, usual] : reference.outputs_) {
    const Output own = outputs_.contains(what) ? outputs_.at(what) : Output{};
    const auto is_lost = [&, runs = usual.runs](const auto& line) {
      return line.second == runs && !own.lines.contains(line.first);
    };
    // A file that only some runs write, such as a cache, proves nothing by its absence.
    if (!usual.is_declared && (usual.runs < 2 || (own.runs == 0 && usual.runs < reference.runs_))) continue;
    if (usual.digests.size() == 1 ? own.digests != usual.digests : std::ranges::any_of(usual.lines, is_lost))
      differing.push_back(what);
  }
  return differing;
}

bool OutputHistory::varies() const {
  return std::ranges::any_of(outputs_, [](const auto& entry) { return entry.second.digests.size() > 1; });
}

bool OutputHistory::has_unconfirmed_files() const {
  return runs_ < 2 && std::ranges::any_of(outputs_, [](const auto& entry) { return !entry.second.is_declared; });
}

Strings OutputHistory::unstable() const {
  Strings names;
  for (const auto& [what, output] : outputs_) {
    if (output.is_declared && output.digests.size() > 1) names.push_back(what);
  }
  return names;
}

}  // namespace pgo
