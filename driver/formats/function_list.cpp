#include "driver/formats/function_list.hpp"

#include <map>

namespace pgo {
namespace {

std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
  const size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find(after));
}

}  // namespace

fs::path function_list_of(const fs::path& object) { return object.string() + ".functions"; }

std::string function_list_entry(std::string_view profile_name, uint64_t hash) {
  return fmt::format("{} {}", hash, profile_name);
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
    const std::string file = fs::path(between(line, " in building ", "\n")).filename();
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
    } else if (const auto name = names.find(between(line, "@llvm.instrprof.increment(ptr @", ",")); name != names.end()) {
      const auto hash = parse_integer<int64_t>(between(line, ", i64 ", ","));
      list += function_list_entry(name->second, static_cast<uint64_t>(hash.value_or(0))) + "\n";
      names.erase(name);
    }
  }
  return list;
}

}  // namespace pgo
