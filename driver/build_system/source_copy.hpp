// A stage's own copy of the source, for a build that writes among its sources.
//
// It is made once, and from then on only what differs is copied. Files keep their times, by which Autotools decides
// what to generate again.
#pragma once

#include "driver/build_system/source_tree.hpp"
#include "driver/model/observations.hpp"

namespace pgo {

class SourceCopy {
 public:
  // Lists the user's files as they are now. `directory` stands for the tree's base.
  SourceCopy(SourceTree tree, fs::path directory);
  // As it was last updated.
  static SourceCopy load(const fs::path& directory);

  const SourceTree& tree() const { return tree_; }
  const fs::path& directory() const { return directory_; }
  const std::vector<SourceEntry>& entries() const { return entries_; }
  // As `SourceTree::list` gives them.
  const Strings& left_out() const { return left_out_; }
  fs::path place_of(const fs::path& original) const {
    return resolve(directory_, original.lexically_relative(tree_.base));
  }
  fs::path original_of(const fs::path& file) const { return tree_.base / file.lexically_relative(directory_); }
  // Null unless the path, which is in the copy, stands for one of the user's.
  const SourceEntry* find(const fs::path& path) const;

  // No build has changed or removed it.
  bool is_as_copied(const SourceEntry& entry) const;
  bool is_up_to_date() const;
  // Brings over what the user has changed, added or removed. What builds have written stays, unless the user's file of
  // that name has changed. Returns whether all of it has stayed.
  bool update() const;
  // Copies it again, in place of whatever is there.
  void renew(const SourceEntry& entry) const;
  // After an update: undoes all that builds did.
  void restore() const;
  // The files that builds have added or changed.
  Paths written_files() const;
  // Makes the files look older than any source, so that Make generates them again if it knows how.
  void backdate(const Strings& names) const;

  // The same, about the user's files in place of their copies. What builds have written is left out.
  Observations about_originals(const Observations& reads, FileHashes& hashes) const;
  // The user's files that have changed since the last update.
  Strings changes() const;

 private:
  SourceCopy() = default;
  Paths foreign_entries() const;

  SourceTree tree_;
  fs::path directory_;
  Strings left_out_;
  std::vector<SourceEntry> entries_;
};

}  // namespace pgo
