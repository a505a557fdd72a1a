#include "driver/compiler/gcc_profile.hpp"

#include "driver/formats/function_list.hpp"
#include "driver/project/compiler_call.hpp"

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

// GCC's crc32_string, which takes in the closing NUL too.
uint32_t add_to_checksum(uint32_t sum, const std::string& text) {
  for (const unsigned char byte : std::string_view(text.c_str(), text.size() + 1)) {
    sum ^= uint32_t{byte} << 24U;
    for (int bit = 0; bit < 8; ++bit) sum = (sum << 1U) ^ ((sum >> 31U) * 0x04c11db7U);
  }
  return sum;
}

}  // namespace

CallIds call_ids_of(const GcovFunctions& functions, const Strings& command, const std::string& source,
                    const fs::path& object) {
  const Strings prefix_maps = values_of(command, "-ffile-prefix-map=");
  CallIds ids;
  for (const auto& function : functions) {
    // The checksum is of the path as the compiler met it, and the .gcno file may have it mapped.
    Strings files{function.file};
    for (const auto& map : prefix_maps) {
      const std::string to = map.substr(map.find('=') + 1);
      if (function.file.starts_with(to + "/"))
        files.push_back(map.substr(0, map.find('=')) + function.file.substr(to.size()));
    }
    for (const auto& file : files) {
      uint32_t sum = function.line;
      for (const auto& text : {file, function.name, source, fs::path(object).replace_extension().string()})
        sum = add_to_checksum(sum, text);
      ids[function.name].push_back(std::max(sum & 0x7fffffffU, 1U));
    }
  }
  return ids;
}

CallIdMap map_call_ids(GcovProfile profile, const CompileCommands& commands, const fs::path& build) {
  std::set<uint64_t> targets;
  for (auto& [object, functions] : profile.objects) {
    for (auto& function : functions) {
      for (const uint64_t* target : call_targets_of(function)) targets.insert(*target);
    }
  }
  CallIdMap changed;
  for (const auto& command : commands) {
    const auto functions = profile.objects.find(command.object.lexically_relative(build).replace_extension());
    if (functions == profile.objects.end() || targets.empty()) continue;
    CallIds now = read_call_ids(command.object);
    for (const auto& function : functions->second) {
      const std::vector<uint32_t>& ids = now[function.name];
      for (size_t i = 0; i < std::min(ids.size(), function.call_ids.size()); ++i) {
        if (ids[i] != function.call_ids[i] && targets.contains(function.call_ids[i]))
          changed[std::to_string(function.call_ids[i])] = std::to_string(ids[i]);
      }
    }
  }
  return changed;
}

std::set<std::string> replace_call_ids(GcovProfile& profile, const CallIdMap& ids) {
  std::set<std::string> callers;
  for (auto& [object, functions] : profile.objects) {
    for (auto& function : functions) {
      for (uint64_t* target : call_targets_of(function)) {
        const auto id = ids.find(std::to_string(*target));
        if (id == ids.end()) continue;
        *target = parse_integer<uint64_t>(id->second).value_or(*target);
        callers.insert(fs::path(part_name(object)).stem());
      }
    }
  }
  return callers;
}

void split_gcc_profile(const GcovProfile& profile, const fs::path& directory) {
  std::map<std::string, GcovProfile> parts;
  for (const auto& [object, functions] : profile.objects)
    parts.try_emplace(part_name(object), GcovProfile{profile.version, profile.largest_count})
        .first->second.objects[object] = functions;
  fresh_directory(directory);
  for (const auto& [name, part] : parts) append_file(directory / name, part.to_text());
}

GccProfilePart::GccProfilePart(const fs::path& split_directory, const fs::path& object) {
  if (split_directory.empty() || !is_file(split_directory / part_name(object))) return;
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
