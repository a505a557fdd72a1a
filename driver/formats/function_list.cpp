#include "driver/formats/function_list.hpp"

#include <map>
#include <set>

#include "driver/formats/profile_counts.hpp"

namespace pgo {
fs::path function_list_of(const fs::path& object) { return object.string() + ".functions"; }

std::string function_list_entry(std::string_view profile_name, uint64_t hash) {
  return fmt::format("{} {}", hash, profile_name);
}

std::string excluded_function_entry(std::string_view profile_name) {
  return fmt::format("excluded {}", bare_symbol(profile_name));
}

std::string excluded_functions_in_ir(std::string_view ir) {
  std::string list;
  for (const auto line : split_lines(ir)) {
    if (line.starts_with("define "))
      list += excluded_function_entry(replace_all(between(line, " @", "("), "\"", "")) + "\n";
  }
  return list;
}

std::string take_traced_functions(std::string& messages) {
  std::string list;
  std::string others;
  for (const auto line : split_lines(messages)) {
    const auto hash = parse_integer<uint64_t>(between(line, ", Hash=", " in building "));
    if (!line.starts_with("Funcname=") || !hash) {
      others.append(line).append("\n");
      continue;
    }
    // The trace does not say whether the function is static, so both of its possible names are listed.
    const std::string_view name = between(line, "Funcname=", ", Hash=");
    const std::string_view file = between(line, " in building ", "\n");
    list += function_list_entry(name, *hash) + "\n";
    list += function_list_entry(fmt::format("{};{}", file, name), *hash) + "\n";
  }
  messages = others;
  return list;
}

std::string functions_in_instrumented_ir(std::string_view ir) {
  std::map<std::string_view, std::string_view> names;
  std::string list;
  for (const auto line : split_lines(ir)) {
    if (line.starts_with('@') && contains(line, "__profn_")) {
      names[between(line, "@", " = ")] = between(line, " c\"", "\"");
    } else if (const auto name = names.find(between(line, "@llvm.instrprof.increment(ptr @", ","));
               name != names.end()) {
      const auto hash = parse_integer<int64_t>(between(line, ", i64 ", ","));
      list += function_list_entry(name->second, static_cast<uint64_t>(hash.value_or(0))) + "\n";
      names.erase(name);
    }
  }
  return list;
}

std::string lines_in_ir(std::string_view ir) {
  struct Scope {
    std::string_view parent;
    std::string_view function;
    uint64_t line = 0;
  };
  std::map<std::string_view, Scope> scopes;
  std::vector<Scope> locations;
  for (const auto line : split_lines(ir)) {
    if (!line.starts_with('!')) continue;
    const auto field = [&](std::string_view name) {
      const std::string_view value = between(line, name, ",");
      return value.substr(0, value.find(')'));
    };
    const std::string_view id = line.substr(0, line.find(' '));
    const uint64_t number = parse_integer<uint64_t>(field("line: ")).value_or(0);
    if (contains(line, "distinct !DISubprogram(")) {
      const std::string_view mangled = between(line, "linkageName: \"", "\"");
      scopes[id] = {{}, mangled.empty() ? between(line, "name: \"", "\"") : mangled, number};
      locations.push_back({id, {}, number});
      // The prologue belongs to the line of the opening brace.
      locations.push_back({id, {}, parse_integer<uint64_t>(field("scopeLine: ")).value_or(number)});
    } else if (contains(line, "!DILexicalBlock")) {
      scopes[id] = {field("scope: "), {}};
    } else if (contains(line, "!DILocation(")) {
      locations.push_back({field("scope: "), {}, number});
    }
  }
  std::set<std::string> entries;
  for (const auto& location : locations) {
    Scope scope = location;
    for (size_t steps = 0; !scope.parent.empty() && steps <= scopes.size(); ++steps) scope = scopes[scope.parent];
    if (location.line < scope.line) continue;
    // Clang also matches a profile that has no unique suffixes.
    for (const auto name : {scope.function, bare_symbol(scope.function)})
      entries.insert(function_list_entry(name, location.line - scope.line) + "\n");
  }
  return join({entries.begin(), entries.end()}, "");
}

}  // namespace pgo
