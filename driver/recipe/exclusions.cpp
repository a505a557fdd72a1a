#include "driver/recipe/exclusions.hpp"

namespace pgo {
namespace {

Strings read_names(const Fields& fields, std::string_view key) {
  Strings names = fields.texts(key);
  if (std::ranges::any_of(names, [](const std::string& name) { return name.empty() || contains(name, "\n"); }))
    fields.complain(key, "has an entry that is empty, or has a line break", "Give one name in each entry.");
  return names;
}

}  // namespace

void Exclusions::add(const Exclusions& more) {
  append(lto, more.lto);
  append(profile, more.profile);
  append(profile_functions, more.profile_functions);
  append(bolt, more.bolt);
  if (!more.pass_files.empty()) {
    pass_files = more.pass_files;
    passes = more.passes;
  }
  if (more.names_files()) where = more.where;
}

Exclusions read_exclusions(const Fields& owner) {
  const Fields fields = owner.object("exclude", "exclude");
  const Fields passes = fields.object("passes", "excluded_passes");
  if (fields.has("passes")) passes.require("files", "Name the files in which the optimizer is to stop early.");
  return {.lto = read_names(fields, "lto"),
          .profile = read_names(fields, "profile"),
          .pass_files = read_names(passes, "files"),
          .passes = passes.integer("after", 0, INT32_MAX).value_or(0),
          .profile_functions = read_names(fields, "profile_functions"),
          .bolt = read_names(fields, "bolt"),
          .where = owner.where("exclude")};
}

Strings read_bolt_exclusions(const Fields& stage) {
  return read_names(stage.object("exclude", "bolt_exclude"), "bolt");
}

}  // namespace pgo
