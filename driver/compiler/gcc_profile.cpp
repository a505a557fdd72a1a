#include "driver/compiler/gcc_profile.hpp"

#include "driver/formats/function_list.hpp"

namespace pgo {
namespace {

// Build systems name the object of "a.c" differently: "a.o", "a.c.o".
std::string part_name(const fs::path& object) {
  const std::string name = object.filename();
  return name.substr(0, name.find('.')) + gcov_text_ending;
}

size_t common_ending(std::string_view a, std::string_view b) {
  return static_cast<size_t>(std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin());
}

}  // namespace

void split_gcc_profile(const GcovProfile& profile, const fs::path& directory) {
  std::map<std::string, GcovProfile> parts;
  for (const auto& [object, functions] : profile.objects)
    parts.try_emplace(part_name(object), GcovProfile{profile.version, profile.largest_count})
        .first->second.objects[object] = functions;
  fresh_directory(directory);
  for (const auto& [name, part] : parts) append_file(directory / name, part.to_text());
}

GccProfilePart::GccProfilePart(const fs::path& split_directory, const fs::path& object) {
  if (!is_file(split_directory / part_name(object))) return;
  part_ = GcovProfile::load(split_directory / part_name(object));
  // An object of the same name is often the same source, built for another library. If not, no function will match.
  const std::string own = fs::path(object).replace_extension();
  functions_ = std::ranges::max_element(part_.objects, {}, [&](const auto& entry) {
                 return std::pair(entry.first == own, common_ending(entry.first, own));
               })->second;
}

// A function without a name is known by its control flow, and among others with the same, by its place.
const GcovFunction* GccProfilePart::counterpart_of(const GcovFunction& function, const GcovFunctions& compiled) const {
  const auto has_same_flow = [&](const GcovFunction& other) { return other.flow_checksum == function.flow_checksum; };
  for (const auto& candidate : functions_) {
    if (!has_same_flow(candidate)) continue;
    const bool is_unnamed = candidate.name.starts_with('#');
    if (candidate.name == function.name || (is_unnamed && candidate.line_checksum == function.line_checksum))
      return &candidate;
    if (is_unnamed && std::ranges::count_if(functions_, has_same_flow) == 1 &&
        std::ranges::count_if(compiled, has_same_flow) == 1)
      return &candidate;
  }
  return nullptr;
}

bool GccProfilePart::renumber(const GcovFunctions& compiled) {
  GcovFunctions fitting;
  bool was_misread = false;
  for (const auto& function : compiled) {
    const GcovFunction* due = counterpart_of(function, compiled);
    const auto read = std::ranges::find(functions_, function.ident, &GcovFunction::ident);
    const bool was_read = read != functions_.end() && read->flow_checksum == function.flow_checksum;
    was_misread = was_misread || due != (was_read ? &*read : nullptr);
    if (due != nullptr)
      fitting.push_back({function.ident, function.line_checksum, function.flow_checksum, due->name, due->counters});
  }
  functions_ = std::move(fitting);
  return was_misread;
}

std::string GccProfilePart::function_list() const {
  std::string list;
  for (const auto& function : functions_) list += function_list_entry(function.name, function.flow_checksum) + "\n";
  return list;
}

}  // namespace pgo
