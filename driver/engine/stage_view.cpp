#include "driver/engine/stage_view.hpp"

namespace pgo {

const Outputs* StageView::find(const std::string& stage) const {
  const auto input = inputs.find(stage);
  if (input == inputs.end()) throw std::logic_error(fmt::format("the stage \"{}\" is no declared input", stage));
  return input->second;
}

const Tree* StageView::find_tree(const std::string& stage) const {
  const Outputs* outputs = find(stage);
  return outputs != nullptr && outputs->tree ? &*outputs->tree : nullptr;
}

const Tree& StageView::tree(const std::string& stage) const {
  if (const Tree* found = find_tree(stage)) return *found;
  throw std::logic_error(fmt::format("the stage \"{}\" has made no binaries", stage));
}

const Profile& StageView::profile(const std::string& stage) const {
  if (const Outputs* outputs = find(stage); outputs != nullptr && outputs->profile) return *outputs->profile;
  throw std::logic_error(fmt::format("the stage \"{}\" has made no profile", stage));
}

Resolver StageView::resolver(const fs::path& source) const {
  return [this, source](const Placeholder& placeholder) -> std::string {
    using Kind = Placeholder::Kind;
    if (placeholder.kind == Kind::source) return source.empty() ? places.project_source : source;
    if (placeholder.kind == Kind::work_dir) return places.work_dir;
    if (placeholder.kind == Kind::toolchain && toolchain != nullptr) return toolchain->root();
    if (placeholder.stage.empty() || find(placeholder.stage) == nullptr) return placeholder.to_string();
    if (placeholder.kind == Kind::profile) return profile(placeholder.stage).largest_file;
    const Tree& made = tree(placeholder.stage);
    return placeholder.kind == Kind::build ? made.site() : made.select(placeholder.target).file;
  };
}

BoundWorkload StageView::bind(const Workload& workload) const { return {workload, resolver(), params, others}; }

}  // namespace pgo
