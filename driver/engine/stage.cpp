#include "driver/engine/stage.hpp"

#include "driver/util/machine.hpp"

namespace pgo {

Stage::Stage(std::string name, const Fields& fields)
    : name_(std::move(name)),
      kind_(fields.text("kind").value_or("")),
      where_(fields.where()),
      toolchain_(read_toolchain(fields)) {
  fields.references("after", Reference::Wants::order);
  fields.literal("description");
  fields.raw("gates");
  const Fields resources = fields.object("resources", "resources");
  const auto bytes = [&](const char* key) {
    return static_cast<uint64_t>(resources.number(key, 0, 1e6).value_or(0) * gibibyte);
  };
  resources_ = {bytes("disk_gib"),
                bytes("memory_gib"),
                static_cast<int>(resources.integer("cores", 1, 4096).value_or(0)),
                resources.integer("minutes", 1, 1'000'000).value_or(0),
                resources.text("constraint").value_or(""),
                resources.text("partition").value_or(""),
                resources.boolean("exclusive")};
}

Json flags_json(const std::vector<InjectedFlag>& flags) {
  Json list = Json::array();
  for (const auto& flag : flags) {
    list.push(Json::object({{"flag", join(flag.arguments, " ")},
                            {"arguments", flag.arguments},
                            {"step", to_string(flag.step)},
                            {"reason", flag.reason}}));
  }
  return list;
}

std::string_view to_string(InjectedFlag::Step step) {
  constexpr std::array names{"compile", "link", "both", "bolt"};
  return names.at(static_cast<size_t>(step));
}

Inputs Stage::inputs(const Context& context) const {
  if (runs_ == nullptr) return {};
  Inputs result{context.files_of(*runs_), {}, {}};
  for (const auto& each : runs_->cases) {
    if (each.cwd.placeholders().empty()) result.directories.insert(each.cwd.path());
    if (each.replay && each.replay->source.placeholders().empty()) result.sources.insert(each.replay->source.path());
  }
  return result;
}

void Stage::need(Need need, const std::string& asked_by) {
  if (upstream_ != nullptr) upstream_->need(need, asked_by);
}

std::optional<std::string> Stage::needed_by(Need need) const {
  return upstream_ != nullptr ? upstream_->needed_by(need) : std::nullopt;
}

void Stage::expect_binary(const std::string& target, const Location& where) {
  if (upstream_ != nullptr) upstream_->expect_binary(target, where);
}

void Stage::expect_component(const std::string& component, const Location& where) {
  if (upstream_ != nullptr) upstream_->expect_component(component, where);
}

void Stage::refuse_gates(const Fields& fields) const {
  const Fields gates = fields.map("gates");
  for (const auto& key : gates.keys())
    gates.complain(key, fmt::format("a {} stage has no gates", kind_), "Move it to the stage that it judges.");
}

std::optional<Reference> Stage::read_subject(const Fields& fields, std::string_view key) {
  auto reference = fields.reference(key, Reference::Wants::binaries);
  if (reference) subjects_.push_back(reference->stage);
  return reference;
}

}  // namespace pgo
