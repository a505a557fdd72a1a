#include "driver/compiler/gcc_profile.hpp"

#include <cstring>

#include "driver/formats/elf.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/project/compiler_call.hpp"
#include "driver/util/hash.hpp"

namespace pgo {
namespace {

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

// The checksum is of the path as the compiler met it, and the .gcno file may have it mapped.
Strings paths_as_met(const std::string& file, const Strings& prefix_maps) {
  Strings files{file};
  for (const auto& map : prefix_maps) {
    const std::string to = map.substr(map.find('=') + 1);
    if (file.starts_with(to + "/")) files.push_back(map.substr(0, map.find('=')) + file.substr(to.size()));
  }
  return files;
}

class CallIdMaker {
 public:
  CallIdMaker(const GcovFunctions& functions, const Strings& command, const fs::path& object)
      : prefix_maps_(values_of(command, "-ffile-prefix-map=")), object_(object) {
    std::set<std::string, std::less<>> locals;
    for_each_symbol(object, [&](const ElfSymbol& symbol) {
      if (symbol.is_local) locals.emplace(symbol.name);
      if (!symbol.is_local && !symbol.is_weak) globals_.emplace_back(symbol.name);
    });
    std::ranges::copy_if(functions, std::back_inserter(statics_),
                         [&](const GcovFunction& each) { return locals.contains(each.name); });
  }

  // An instrumented function passes its id to the runtime, so the right name is the one whose ids are in the code.
  std::string first_global_by_code() const {
    constexpr char move_to_first_argument = '\xbf';
    const std::string code = statics_.empty() ? "" : read_file(object_);
    std::set<uint32_t> constants;
    for (size_t at = code.find(move_to_first_argument); at != std::string::npos && at + 5 <= code.size();
         at = code.find(move_to_first_argument, at + 1)) {
      uint32_t constant = 0;
      std::memcpy(&constant, &code[at + 1], sizeof constant);
      constants.insert(constant);
    }
    return first_global_where([&](const std::string& name) {
      return std::ranges::any_of(statics_, [&](const GcovFunction& function) {
        return std::ranges::any_of(ids_of(function, name), [&](uint32_t id) { return constants.contains(id); });
      });
    });
  }

  std::string first_global_by_checksum(uint32_t checksum) const {
    return first_global_where([&](const std::string& name) { return add_to_checksum(0, name) == checksum; });
  }

  CallIds make(const std::string& first_global) const {
    CallIds ids;
    for (const auto& function : statics_) {
      ids[function.name] = ids_of(function, first_global);
      ids[function.name].push_back(add_to_checksum(0, first_global));
    }
    return ids;
  }

 private:
  std::string first_global_where(const std::function<bool(const std::string&)>& is_it) const {
    const auto found = std::ranges::find_if(globals_, is_it);
    return found == globals_.end() ? "" : *found;
  }

  std::vector<uint32_t> ids_of(const GcovFunction& function, const std::string& first_global) const {
    std::vector<uint32_t> ids;
    for (const auto& file : paths_as_met(function.file, prefix_maps_)) {
      uint32_t sum = add_to_checksum(add_to_checksum(function.line, file), function.name);
      if (!first_global.empty()) sum = add_to_checksum(sum, first_global);
      sum = add_to_checksum(sum, gcov_name_of(object_));
      ids.push_back(std::max(sum & 0x7fffffffU, 1U));
    }
    return ids;
  }

  Strings prefix_maps_;
  fs::path object_;
  Strings globals_;
  GcovFunctions statics_;
};

}  // namespace

CallIds call_ids_of(const GcovFunctions& functions, const Strings& command, const fs::path& object,
                    const GcovFunctions& trained) {
  const CallIdMaker maker(functions, command, object);
  if (has(command, "-fprofile-generate")) return maker.make(maker.first_global_by_code());
  const auto known = std::ranges::find_if(trained, [](const GcovFunction& each) { return !each.call_ids.empty(); });
  return known == trained.end() ? CallIds{} : maker.make(maker.first_global_by_checksum(known->call_ids.back()));
}

std::vector<CallTarget> call_targets_in(const CompileCommand& command, const GcovFunctions& trained,
                                        const std::set<uint64_t>& ids) {
  const auto is_target = [&](const GcovFunction& each) {
    return std::ranges::any_of(each.call_ids, [&](uint32_t id) { return ids.contains(id); });
  };
  const fs::path notes = gcov_name_of(command.object, ".gcno");
  if (std::ranges::none_of(trained, is_target) || !is_file(notes) || !is_file(command.object)) return {};
  const GcovFunctions compiled = read_gcno(notes);
  const CallIdMaker maker(compiled, command.arguments, command.object);
  const std::string object = gcov_name_of(CompilerCall(command.arguments).output);
  std::vector<CallTarget> targets;
  for (const auto& function : trained | std::views::filter(is_target)) {
    const auto noted = std::ranges::find(compiled, function.name, &GcovFunction::name);
    if (noted == compiled.end()) continue;
    Strings parts{function.name, maker.first_global_by_checksum(function.call_ids.back()), object};
    std::erase(parts, "");
    // There is an id for each way in which the compiler may have met the path.
    const Strings paths = paths_as_met(noted->file, values_of(command.arguments, "-ffile-prefix-map="));
    const auto id = std::ranges::find_if(function.call_ids, [&](uint32_t each) { return ids.contains(each); });
    const auto way = static_cast<size_t>(id - function.call_ids.begin());
    if (way < paths.size()) targets.push_back({*id, noted->line, paths[way], parts});
  }
  return targets;
}

std::set<uint64_t> ids_of_call_targets(GcovProfile profile) {
  std::set<uint64_t> targets;
  for (auto& [object, functions] : profile.objects) {
    for (auto& function : functions) {
      for (const uint64_t* target : call_targets_of(function)) targets.insert(*target);
    }
  }
  // It stands for a target that GCC does not know.
  targets.erase(0);
  return targets;
}

CallIdMap map_call_ids(const GcovProfile& profile, const CompileCommands& commands, const fs::path& build) {
  const std::set<uint64_t> targets = ids_of_call_targets(profile);
  CallIdMap changed;
  for (const auto& command : commands) {
    const auto functions =
        profile.objects.find(profile.entry_for(gcov_name_of(command.object.lexically_relative(build))));
    if (functions == profile.objects.end() || targets.empty()) continue;
    CallIds now = read_call_ids(gcov_name_of(command.object, ".gcno"));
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

void replace_call_ids(GcovProfile& profile, const CallIdMap& ids) {
  for (auto& [object, functions] : profile.objects) {
    for (auto& function : functions) {
      for (uint64_t* target : call_targets_of(function)) {
        const auto id = ids.find(std::to_string(*target));
        if (id != ids.end()) *target = parse_integer<uint64_t>(id->second).value_or(*target);
      }
    }
  }
}

// Build systems name the object of "a.c" differently: "a.o", "a.c.o".
std::string part_name(const fs::path& object) {
  const std::string name = object.filename();
  return name.substr(0, name.find('.')) + gcov_text_ending;
}

ProfileParts split_gcc_profile(const GcovProfile& profile, const fs::path& directory) {
  std::map<std::string, GcovProfile> parts;
  for (const auto& [object, functions] : profile.objects)
    parts.try_emplace(part_name(object), GcovProfile{profile.version, profile.largest_count})
        .first->second.objects[object] = functions;
  fresh_directory(directory);
  ProfileParts hashes{{whole_profile, "gcc"}};
  for (const auto& [name, part] : parts) {
    const std::string text = part.to_text();
    append_file(directory / name, text);
    hashes[name] = hash_text(text);
  }
  return hashes;
}

GccProfilePart::GccProfilePart(const fs::path& split_directory, const fs::path& object) {
  if (split_directory.empty() || !is_file(split_directory / part_name(object))) return;
  part_ = GcovProfile::load(split_directory / part_name(object));
  // An object of the same name is often the same source, built for another library. If not, no function will match.
  const std::string own = part_.entry_for(gcov_name_of(object));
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
