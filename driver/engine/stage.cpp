#include "driver/engine/stage.hpp"

#include "driver/util/machine.hpp"

namespace pgo {

Stage::Stage(std::string name, const Fields& fields)
    : name_(std::move(name)),
      kind_(fields.text("kind").value_or("")),
      where_(fields.where()),
      toolchain_(read_toolchain(fields)),
      is_marked_as_candidate_(fields.boolean("candidate").value_or(false)) {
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
