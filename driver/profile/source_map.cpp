#include "driver/profile/source_map.hpp"

#include <algorithm>
#include <ranges>
#include <tuple>

namespace pgo {
namespace {

// A file of the profile and a file of the build that end alike.
struct Pairing {
  std::string profiled;
  fs::path file;
  // The two paths without their common ending: the old and the new directory, if the file was moved.
  std::pair<fs::path, fs::path> move = {};
  size_t common_parts = 0;
  // The common ending is the file's whole path within the project.
  bool is_whole = false;
};

Pairing pair_up(const std::string& profiled, const fs::path& file, const BuildSources& build) {
  Pairing pairing{profiled, file, {fs::path(profiled).lexically_normal(), file}};
  auto& [from, to] = pairing.move;
  while (from.has_filename() && from.filename() == to.filename()) {
    from = from.parent_path();
    to = to.parent_path();
    ++pairing.common_parts;
  }
  // The build directory may lie inside the source directory.
  const fs::path& root = is_within(file, build.build_directory) ? build.build_directory : build.source_directory;
  pairing.is_whole = is_within(file, root) && is_within(root, to);
  return pairing;
}

// Such as "util.c" and "src/util.c", the shortest first.
Strings endings_of(const std::string& file) {
  Strings endings;
  for (size_t at = file.size(); at-- > 0;) {
    if (at == 0 || file[at - 1] == '/') endings.push_back(file.substr(at));
  }
  return endings;
}

using FilesByEnding = std::map<std::string, std::vector<const fs::path*>>;

// Pairing each file with all its namesakes would take their square, and an ending that many share tells nothing.
std::set<fs::path> likeliest_for(const fs::path& profiled, const FilesByEnding& by_ending) {
  constexpr size_t most_for_an_ending = 8;
  std::set<fs::path> found;
  for (const auto& ending : endings_of(profiled.lexically_normal())) {
    const auto files = by_ending.find(ending);
    if (files == by_ending.end()) break;
    for (const fs::path* file : files->second | std::views::take(most_for_an_ending)) found.insert(*file);
  }
  return found;
}

// For each profiled file, the pairings that rank first. A move that explains many files is likelier than another.
std::vector<Pairing> best_of(const std::map<std::string, std::vector<Pairing>>& candidates) {
  std::map<std::pair<fs::path, fs::path>, size_t> votes;
  for (const auto& [profiled, pairings] : candidates) {
    for (const auto& pairing : pairings) ++votes[pairing.move];
  }
  const auto rank = [&](const Pairing& pairing) {
    return std::tuple(pairing.move.first == pairing.move.second, pairing.is_whole, votes.at(pairing.move),
                      pairing.common_parts);
  };
  std::vector<Pairing> best;
  for (const auto& [profiled, pairings] : candidates) {
    const auto top = rank(*std::ranges::max_element(pairings, {}, rank));
    std::ranges::copy_if(pairings, std::back_inserter(best), [&](const Pairing& each) { return rank(each) == top; });
  }
  return best;
}

// Those of `files` that no other name of the profile has taken, or else all.
Strings prefer_unclaimed(const Strings& files, const std::set<std::string>& claimed) {
  Strings unclaimed = files;
  std::erase_if(unclaimed, [&](const std::string& file) { return claimed.contains(file); });
  return unclaimed.empty() ? files : unclaimed;
}

}  // namespace

SourceMap map_sources(const std::set<std::string>& profiled, const BuildSources& build) {
  FilesByEnding by_ending;
  for (const auto& file : build.files) {
    for (const auto& ending : endings_of(file)) by_ending[ending].push_back(&file);
  }

  SourceMap map;
  std::map<std::string, std::vector<Pairing>> candidates;
  for (const auto& name : profiled) {
    const auto namesakes = by_ending.find(fs::path(name).filename());
    if (namesakes == by_ending.end()) continue;
    if (!contains(name, "/")) {
      for (const fs::path* file : namesakes->second) map[name].push_back(*file);
    } else if (name.starts_with("../") && build.files.contains(resolve(build.build_directory, name))) {
      // ccache's base_dir gives the compiler such paths, and will do so again.
      map[name] = {name};
    } else if (name.starts_with("./") && build.files.contains(resolve(build.build_directory, name))) {
      // A generated file, as the driver's builds name it.
      map[name] = {resolve(build.build_directory, name)};
    } else {
      for (const auto& file : likeliest_for(name, by_ending)) candidates[name].push_back(pair_up(name, file, build));
    }
  }

  const std::vector<Pairing> best = best_of(candidates);
  std::map<fs::path, size_t> longest_claim;
  for (const auto& pairing : best)
    longest_claim[pairing.file] = std::max(longest_claim[pairing.file], pairing.common_parts);
  for (const auto& pairing : best) {
    // A file that has been deleted must not pass for its namesake in another directory.
    if (pairing.is_whole || pairing.common_parts == longest_claim.at(pairing.file))
      map[pairing.profiled].push_back(pairing.file);
  }

  std::set<std::string> claimed;
  for (const auto& [name, files] : map) {
    if (files.size() == 1) claimed.insert(files[0]);
  }
  for (auto& [name, files] : map) {
    files = prefer_unclaimed(files, claimed);
    if (contains(name, "/")) files.resize(1);
  }
  return map;
}

}  // namespace pgo
