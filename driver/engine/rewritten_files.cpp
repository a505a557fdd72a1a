#include "driver/engine/rewritten_files.hpp"

namespace pgo {

RewrittenFiles::RewrittenFiles(fs::path list, FileHashes& hashes) : list_(std::move(list)), states_(load_json(list_)) {
  for (const auto& file : Strings(states_.keys())) {
    // It may be a mere result, which the user is free to remove.
    if (!is_file(file)) continue;
    const std::string hash = hashes.of(file);
    if (hash != states_[file]["hash"].text()) states_.set(file, Json::object({{"hash", hash}, {"edit", hash}}));
  }
}

void RewrittenFiles::save(const Records& records, FileHashes& hashes) const {
  std::set<std::string> files(states_.keys().begin(), states_.keys().end());
  for (const auto& [stage, record] : records) {
    for (const auto& [file, edit] : record.rewritten) files.insert(file);
  }
  Json states;
  for (const auto& file : files)
    states.set(file, Json::object({{"hash", hashes.of(file)}, {"edit", last_edit_of(file)}}));
  if (!files.empty()) write_if_changed(list_, states.dump());
}

}  // namespace pgo
