#include "driver/build_system/cmake/reconfigure.hpp"

#include "driver/build_system/contents.hpp"
#include "driver/tools/ninja_files.hpp"

namespace pgo {
namespace {

bool is_download(const fs::path& path) {
  return path.parent_path().filename() == "_deps" &&
         (path.string().ends_with("-src") || path.string().ends_with("-subbuild"));
}

bool is_object_directory(const fs::path& path) {
  return path.extension() == ".dir" && path.parent_path().filename() == "CMakeFiles";
}

}  // namespace

RemovedFiles remove_all_but_objects(const fs::path& build) {
  const std::set<std::string> built = ninja::built_outputs(build);
  const auto stays = [&](const fs::path& path) {
    return is_object_directory(path) || is_download(path) || (built.contains(path) && !is_folder(path)) ||
           path == build / ".ninja_log" || path == build / ".ninja_deps";
  };
  // Hashing the libraries of a sub-build would take long, and only sources and headers gain by their old times.
  constexpr uintmax_t largest_source = uintmax_t{16} << 20U;
  RemovedFiles removed;
  for (const auto& file : entries_below(build, stays)) {
    if (!fs::is_symlink(file) && fs::file_size(file) <= largest_source)
      removed[file] = {hash_file(file), fs::last_write_time(file)};
    fs::remove(file);
    // Remove empty directories too: a project may test whether one exists, and git clones only into an empty one.
    std::error_code not_empty;
    for (fs::path parent = file.parent_path(); parent != build && fs::remove(parent, not_empty);)
      parent = parent.parent_path();
  }
  return removed;
}

void reconcile_after_configure(const fs::path& build, const RemovedFiles& removed) {
  for (const auto& [file, before] : removed) {
    if (!fs::is_symlink(file) && is_file(file) && hash_file(file) == before.hash)
      fs::last_write_time(file, before.time);
  }
  std::set<std::string> to_forget = ninja::built_outputs(build);
  std::set<std::string> to_remove = to_forget;
  for (const auto& edge : ninja::read_edges(build)) {
    for (const auto& output : edge.outputs) {
      if (edge.compiles_c_family()) to_forget.erase(output);
      if (!edge.links() && !edge.is_phony()) to_remove.erase(output);
    }
  }
  for (const auto& output : to_remove) {
    if (is_within(output, build) && !is_folder(output)) fs::remove(output);
  }
  ninja::forget_outputs(build, to_forget);
}

}  // namespace pgo
