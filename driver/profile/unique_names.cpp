#include "driver/profile/unique_names.hpp"

#include <algorithm>

namespace pgo {
namespace {

std::string suffix_for(const fs::path& file) { return ".__uniq." + md5_in_decimal(file.string()); }

}  // namespace

SuffixMap map_suffixes(const ProfileCounts& counts, const fs::path& old_source_directory, const BuildSources& build) {
  SuffixMap known;
  for (const auto& file : build.files) {
    const bool is_generated = is_within(file, build.build_directory);
    // The build maps its own directory to ".".
    const std::string own = suffix_for(is_generated ? "." / file.lexically_relative(build.build_directory) : file);
    known[own] = own;
    if (!is_generated && !old_source_directory.empty())
      known.try_emplace(suffix_for(resolve(old_source_directory, file.lexically_relative(build.source_directory))),
                        own);
  }
  SuffixMap suffixes;
  for (const auto& function : counts) {
    const std::string suffix(unique_suffix(function.name));
    if (!suffix.empty()) suffixes[suffix] = known.contains(suffix) ? known.at(suffix) : "";
  }
  const auto unknown = static_cast<size_t>(std::ranges::count(suffixes, "", &SuffixMap::value_type::second));
  if (old_source_directory != build.source_directory && 2 * unknown > suffixes.size()) {
    for (auto& [suffix, replacement] : suffixes) replacement.clear();
    return suffixes;
  }
  std::erase_if(suffixes, [](const auto& entry) { return entry.second.empty() || entry.first == entry.second; });
  return suffixes;
}

std::string with_new_suffixes(std::string_view text, const SuffixMap& suffixes) {
  const bool drops_all = !suffixes.empty() && suffixes.begin()->second.empty();
  std::string result;
  for (std::string_view suffix; !(suffix = unique_suffix(text)).empty();) {
    const auto start = static_cast<size_t>(suffix.data() - text.data());
    const auto replacement = suffixes.find(suffix);
    result.append(text.substr(0, start));
    if (!drops_all) result.append(replacement == suffixes.end() ? suffix : replacement->second);
    text.remove_prefix(start + suffix.size());
  }
  return result.append(text);
}

void write_with_new_suffixes(const fs::path& profile, const SuffixMap& suffixes, const fs::path& output,
                             const Workspace& workspace) {
  const fs::path tool = workspace.toolchain->profile_tool();
  const fs::path text = output.parent_path() / "renaming.txt";
  require_success(workspace.runner.inspect("rename", {{tool, "merge", "--sample", "--text", "-o", text, profile}}));
  AtomicFile renamed(text);
  for_each_line(text, [&](std::string_view line) { renamed.write(with_new_suffixes(line, suffixes) + "\n"); });
  renamed.commit();
  require_success(workspace.runner.inspect("rename", {{tool, "merge", "--sample", "--extbinary", "-o", output, text}}));
  fs::remove(text);
}

}  // namespace pgo
