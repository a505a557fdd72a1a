// The bitcode that the builds of one work directory share. The launcher fills it, and the driver keeps it in bounds.
#pragma once

#include "driver/util/json.hpp"

namespace pgo {

class FrontEndCache {
 public:
  explicit FrontEndCache(fs::path directory) : directory_(std::move(directory)) {}

  fs::path bitcode(const std::string& key) const { return directory_ / (key + ".bc"); }
  // What the front end printed, if the key is there.
  std::optional<std::string> find(const std::string& key) const;
  // Moves the file in. False if there is no room.
  bool add(const std::string& key, const fs::path& file, std::string_view messages) const;

  // Before a build: drops what was used least lately, and grants the launchers the rest of `limit` bytes.
  void make_room(uint64_t limit) const;

 private:
  fs::path messages(const std::string& key) const { return directory_ / (key + ".messages"); }
  fs::path room() const { return directory_ / "room"; }

  fs::path directory_;
};

// How an object came about: one of these two, or why it was compiled directly. It is noted beside the object.
inline constexpr const char* front_end_reused = "reused";
inline constexpr const char* front_end_parsed = "parsed";
fs::path sharing_note_of(const fs::path& object);

// {"reused": 12, "parsed": 1, "direct": {"precompiled header": 2}}
Json summarize_sharing(const Paths& objects);

}  // namespace pgo
