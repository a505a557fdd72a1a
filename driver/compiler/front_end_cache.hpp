// The bitcode that builds share. The launcher fills it, and the driver keeps it in bounds. Other runs may use the
// directory at the same time, so any file can vanish; an entry that is gone or damaged is only a miss.
#pragma once

#include "driver/project/project_model.hpp"
#include "driver/util/command.hpp"
#include "driver/util/json.hpp"

namespace pgo {

// Tells the launcher of a cache outside the work directory. An argument would make Ninja rebuild when it changes.
inline constexpr const char* front_end_cache_variable = "PGO_FRONT_END_CACHE";

class FrontEndCache {
 public:
  explicit FrontEndCache(fs::path directory) : directory_(std::move(directory)) {}

  fs::path bitcode(const std::string& key) const { return directory_ / (key + ".bc"); }
  // A launcher locks the byte for its key in this file while it parses, so that no source is parsed twice at once.
  fs::path turns() const { return directory_ / "turns"; }
  // What the front end printed, if the key is there.
  std::optional<std::string> find(const std::string& key) const;
  // Moves or copies the file in. False if there is no room.
  bool add(const std::string& key, const fs::path& file, std::string_view messages) const;

  // Before a build: drops what was used least lately, and grants the launchers the rest of `limit` bytes.
  void make_room(uint64_t limit) const;

 private:
  // A checksum of the entry, and then the text.
  fs::path messages(const std::string& key) const { return directory_ / (key + ".messages"); }
  fs::path room() const { return directory_ / "room"; }
  bool take_room(uint64_t size) const;

  fs::path directory_;
};

// `shared` is the directory that the builds of a run have in common.
inline fs::path front_end_directory(const fs::path& shared) { return shared / "front-end"; }
// Makes room in the cache, which is under `lasting_cache` if that is given. `env` is for the build.
void prepare_sharing(const fs::path& shared, const fs::path& lasting_cache, uint64_t limit, Environment& env);

// How an object came about: one of these two, or why it was compiled directly. It is noted beside the object.
inline constexpr const char* front_end_reused = "reused";
inline constexpr const char* front_end_parsed = "parsed";
inline fs::path sharing_note_of(const fs::path& object) { return object.string() + ".sharing"; }

// {"reused": 12, "parsed": 1, "direct": {"precompiled header": 2}}
Json sharing_statistics(const CompileCommands& commands);

}  // namespace pgo
