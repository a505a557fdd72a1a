// What a finished stage leaves for later stages and later runs. It is written last, so its presence means "done".
#pragma once

#include "driver/model/inputs.hpp"
#include "driver/model/outputs.hpp"

namespace pgo {

struct Record {
  Outputs outputs;
  CacheKey key = {};
  // The hash of each output file, as the stage left it.
  std::map<std::string, std::string> file_hashes = {};
  // Files that looked like inputs, and that the stage turned out to write.
  Strings written = {};
  // The user's files that changed while it ran, each with its last edit as RewrittenFiles gave it.
  std::map<std::string, std::string> rewritten = {};
  Strings commands = {};
  double seconds = 0;
  uint64_t peak_bytes = 0;

  // Changes when anything does that a later stage could read.
  std::string digest() const;
  // Changes when a program or a library does.
  std::string digest_of_code() const;

  Json to_json() const;
  // Throws JsonError if a figure is missing.
  static Record from_json(const Json& json);
  void save(const fs::path& file) const;
  // Nothing for a file that is missing or damaged.
  static std::optional<Record> load(const fs::path& file);
};

using Records = std::map<std::string, Record>;

}  // namespace pgo
