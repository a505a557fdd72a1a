// The user's files that go into a bundle.
#pragma once

#include <set>

#include "driver/findings/finding.hpp"

namespace pgo {

class Collection {
 public:
  // `bundle` is the directory that becomes the archive.
  // `read` are the files that the run is known to have read. That is not known of a build that did not finish.
  Collection(fs::path bundle, std::set<fs::path> read, bool has_unfinished_build)
      : bundle_(std::move(bundle)), read_(std::move(read)), has_unfinished_build_(has_unfinished_build) {}

  // What git tracks, and what the run read. A large tree goes by its git revision and a patch.
  void add_source(const fs::path& directory);
  // Leaves out a file that may be secret: a hidden one that git does not track, or a link out of its tree.
  void add_file(const fs::path& file);
  void add_requested_file(const fs::path& file);
  void add_directory(const fs::path& directory);

  // The paths that mean something else after unpacking.
  const Strings& moved() const { return moved_; }
  const Json& sources() const { return sources_; }
  // In words, a line for each thing.
  const Strings& contents() const { return contents_; }
  const Findings& findings() const { return findings_; }

 private:
  fs::path place_of(const fs::path& path) const { return bundle_ / "files" / path.relative_path(); }
  bool is_covered(const fs::path& path) const;
  bool copy_if_small(const fs::path& root, const Paths& files);
  void add_tracked_files(const fs::path& directory, const fs::path& top, Json& source);
  void add_unread_code(const fs::path& directory, bool is_in_git);
  void add_revision(const fs::path& top, const std::string& address, Json& source);
  void copy(const fs::path& file, const fs::path& root);
  void leave_out(const fs::path& path, std::string_view why);
  // Whether the file may be secret. If so, it adds a warning.
  bool is_withheld(const fs::path& file, const fs::path& root);

  fs::path bundle_;
  std::set<fs::path> read_;
  bool has_unfinished_build_;
  Strings moved_;
  Json sources_ = Json::array();
  Strings contents_;
  Findings findings_;
  uint64_t loose_bytes_ = 0;
  Paths cloned_;
  Paths trees_;
  std::set<fs::path> withheld_;
};

}  // namespace pgo
