#include "stages/install_candidates.hpp"

#include <algorithm>

namespace pgo {

InstallCandidates::InstallCandidates(const Fields& fields) {
  if (!fields.require("of", "Name the stage whose binaries are installed.")) return;
  if (fields.raw("of").is_array()) {
    named_ = fields.references("of", Reference::Wants::binaries);
    if (named_.empty()) fields.complain("of", "names no stage", "Name a build or bolt stage.");
    return;
  }
  has_favourite_ = true;
  is_a_choice_ = fields.raw("of").is_object();
  const Fields holder = is_a_choice_ ? fields.object("of", "install_choice") : fields;
  if (is_a_choice_) holder.require("stage", "Name the stage whose binaries are installed.");
  const auto favourite = holder.reference(is_a_choice_ ? "stage" : "of", Reference::Wants::binaries);
  if (favourite) named_ = {*favourite};
  if (!is_a_choice_) return;
  to_beat_ = holder.references("if_faster_than", Reference::Wants::binaries);
  for (const auto& rivals : {holder.references("unless_slower_than", Reference::Wants::binaries), to_beat_}) {
    if (favourite) named_.insert(named_.end(), rivals.begin(), rivals.end());
  }
}

bool InstallCandidates::includes(const std::string& stage) const {
  return std::ranges::count(named_, stage, &Reference::stage) > 0;
}

void InstallCandidates::connect(Links& links) {
  Strings stages;
  for (const auto& candidate : named_) {
    if (links.tree(candidate.stage).form == TreeOffer::Form::installed)
      links.complain({candidate.where.complaint("is an install stage itself", "Name a build or bolt stage.")});
    add_once(stages, candidate.stage);
  }
  rank(links, stages);
  const TreeOffer& first = links.tree(stages[0]);
  benchmarks_ = links.measurements_of(stages);
  for (auto& [name, benchmark] : benchmarks_) {
    const TreeOffer& reference = links.tree(benchmark.sides.at(0));
    // A file that was built elsewhere may be another version, and cannot be installed in place of a slower result.
    if (reference.source.empty()) benchmark.max_slowdown.reset();
    const bool is_own_build = !reference.takes_flags && reference.form == TreeOffer::Form::built &&
                              reference.configuration == first.configuration;
    // The user's own build is the last resort, even where the recipe does not list it.
    if (is_a_choice_ && is_own_build && !reference.source.empty()) add_once(preferences_.stages, benchmark.sides[0]);
  }
}

void InstallCandidates::rank(Links& links, const Strings& as_written) {
  Strings& stages = preferences_.stages = as_written;
  const auto complexity = [&](const std::string& stage) {
    const TreeOffer& tree = links.tree(stage);
    return std::tuple(tree.form, tree.training != nullptr, tree.takes_flags,
                      std::ranges::find(as_written, stage) - as_written.begin());
  };
  if (!has_favourite_) {
    std::ranges::sort(stages, {}, complexity);
    for (const auto& stage : stages | std::views::drop(1)) {
      preferences_.must_beat[stage] = {stages[0]};
      if (const std::string& origin = links.tree(stage).build_stage; origin != stage)
        preferences_.must_beat[stage].push_back(origin);
    }
    return;
  }
  // A build with another configuration is a different product, so it cannot replace the preferred one.
  const std::string configuration = links.tree(stages[0]).configuration;
  std::erase_if(stages, [&](const std::string& stage) { return links.tree(stage).configuration != configuration; });
  std::ranges::sort(stages.begin() + 1, stages.end(), std::greater(), complexity);
  for (const auto& rival : to_beat_) {
    if (rival.stage != stages[0]) preferences_.must_beat[stages[0]].push_back(rival.stage);
  }
}

}  // namespace pgo
