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
  resources_ = {bytes("disk_gib"), bytes("memory_gib")};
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
