#include "driver/formats/profile_counts.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>

namespace pgo {
namespace {

// "int ns::f<char>(int) const" gives "ns::f".
std::string qualified_name(std::string_view readable) {
  std::string name;
  int depth = 0;
  for (const char c : replace_all(readable, "(anonymous namespace)::", "")) {
    if (c == '<' || c == '[') ++depth;
    if (depth == 0 && c == '(') break;
    if (depth == 0 && c == ' ')
      name.clear();
    else if (depth == 0)
      name += c;
    if ((c == '>' || c == ']') && depth > 0) --depth;
  }
  return name;
}

Strings spellings_of(std::string_view profile_name) {
  const std::string readable = readable_name(profile_name);
  const std::string name = qualified_name(readable);
  Strings spellings{std::string(profile_name), std::string(bare_symbol(profile_name)), readable, name};
  for (size_t at = name.find("::"); at != std::string::npos; at = name.find("::", at + 2))
    spellings.push_back(name.substr(at + 2));
  return spellings;
}

}  // namespace

uint64_t total_count(const ProfileCounts& counts) {
  uint64_t total = 0;
  for (const auto& function : counts) total = saturating_sum(total, function.count);
  return total;
}

uint64_t executed_functions(const ProfileCounts& counts) {
  return static_cast<uint64_t>(std::ranges::count_if(counts, [](const auto& function) { return function.count > 0; }));
}

ProfileCounts by_function(const ProfileCounts& counts) {
  std::map<std::string_view, uint64_t> sums;
  for (const auto& function : counts) sums[function.name] = saturating_sum(sums[function.name], function.count);
  ProfileCounts result;
  for (const auto& [name, count] : sums) result.push_back({std::string(name), 0, count});
  return result;
}

ProfileCounts hottest(const ProfileCounts& counts, size_t limit) {
  ProfileCounts top(std::min<size_t>(limit, executed_functions(counts)));
  std::ranges::partial_sort_copy(counts, top, [](const FunctionCount& a, const FunctionCount& b) {
    return std::tie(b.count, a.name) < std::tie(a.count, b.name);
  });
  return top;
}

void save_counts(const fs::path& file, const ProfileCounts& counts) {
  AtomicFile out(file);
  for (const auto& [name, hash, count] : hottest(counts, SIZE_MAX))
    out.write(fmt::format("{}\t{}\t{}\n", count, hash, name));
  out.commit();
}

ProfileCounts load_counts(const fs::path& file) {
  ProfileCounts counts;
  for_each_line(file, [&](std::string_view line) {
    const auto fields = split(line, '\t');
    if (fields.size() != 3) return;
    counts.push_back({std::string(fields[2]), parse_integer<uint64_t>(fields[1]).value_or(0),
                      parse_integer<uint64_t>(fields[0]).value_or(0)});
  });
  return counts;
}

std::string_view bare_symbol(std::string_view profile_name) {
  std::string_view name = profile_name.substr(profile_name.find_last_of(";:") + 1);
  name = name.substr(0, name.find('/'));
  for (const std::string_view suffix : {".llvm.", ".__uniq."}) name = name.substr(0, name.find(suffix));
  return name;
}

std::string_view unique_suffix(std::string_view profile_name) {
  constexpr std::string_view mark = ".__uniq.";
  const size_t start = profile_name.find(mark);
  if (start == std::string_view::npos) return {};
  return profile_name.substr(start, profile_name.find_first_not_of("0123456789", start + mark.size()) - start);
}

std::string readable_name(std::string_view profile_name) {
  std::string symbol(bare_symbol(profile_name));
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         std::free);
  return text ? text.get() : symbol;
}

std::string brief_name(std::string_view readable) {
  constexpr size_t longest = 60;
  if (readable.size() <= longest) return std::string(readable);
  // Hide an operator's symbol for a moment, or the "<" of operator< would be read as an opening bracket.
  std::string text(readable);
  std::string symbol;
  if (const size_t at = text.rfind("operator"); at != std::string::npos) {
    const size_t start = at + std::string_view("operator").size();
    const size_t end =
        text.substr(start).starts_with("()") ? start + 2 : text.find_first_not_of("<>[]=!+-*/%&|^~", start);
    symbol = text.substr(start, end - start);
    text.replace(start, end - start + (text.substr(std::min(end, text.size())).starts_with(" <") ? 1 : 0), "\1");
  }
  const std::string name = replace_all(qualified_name(text), "\1", symbol);
  return name.size() <= longest ? name : "..." + name.substr(name.size() - longest + 3);
}

std::string source_identifier(std::string_view profile_name) {
  const std::string name = qualified_name(readable_name(profile_name));
  return name.substr(name.find_last_of(":~") + 1);
}

bool FunctionNames::includes(std::string_view profile_name) const {
  return !empty() && std::ranges::any_of(spellings_of(profile_name),
                                         [&](const std::string& name) { return names_.contains(name); });
}

Strings FunctionNames::unknown_among(const Strings& profile_names) const {
  std::set<std::string> left = names_;
  for (size_t i = 0; i < profile_names.size() && !left.empty(); ++i) {
    for (const auto& name : spellings_of(profile_names[i])) left.erase(name);
  }
  return {left.begin(), left.end()};
}

}  // namespace pgo
