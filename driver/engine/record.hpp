// What a finished stage leaves for later stages and later runs. It is written last, so its presence means "done".
#pragma once

#include "driver/workload/build.hpp"

namespace pgo {

// Everything that a stage's result depends on, in labelled parts, so that the same list says why it reruns.
class Fingerprint {
 public:
  void add(const std::string& label, std::string_view value);
  // "train.js changed", if anything did.
  std::optional<std::string> change_since(const Fingerprint& earlier) const;

  Json to_json() const;
  static Fingerprint from_json(const Json& json);

 private:
  std::map<std::string, std::string> parts_;
};

struct Record {
  std::optional<Build> build;
  fs::path profile;
  // More files that must stay as they are for the result to hold.
  Paths other_files;
  Json metrics = Json::object();
  // For the stage's own gates and for reports.
  Json details = Json::object();
  Findings findings;
  // Whether the stage, on looking closer, had nothing to redo.
  bool nothing_redone = false;

  // Filled in by the engine.
  Fingerprint fingerprint;
  std::map<std::string, std::string> file_hashes;
  Strings commands;
  double seconds = 0;
  uint64_t peak_bytes = 0;

  Paths files() const;
  // Changes when anything does that a later stage could read.
  std::string outputs_digest() const;

  Json to_json() const;
  static Record from_json(const Json& json);
  void save(const fs::path& file) const;
  // Nothing for a file that is missing or damaged.
  static std::optional<Record> load(const fs::path& file);
};

using Records = std::map<std::string, Record>;

}  // namespace pgo
