// SHA-256 of text and of files, in hexadecimal.
#pragma once

#include "driver/util/json.hpp"

namespace pgo {

std::string to_hex(std::string_view bytes);
std::string hash_text(std::string_view text);
// The MD5 hash as one decimal number, which is how clang spells the hash of a file's path.
std::string md5_in_decimal(std::string_view text);
std::string hash_file(const fs::path& path);

// Remembers files' hashes by their size, inode and times, so that an unchanged compiler is not read again.
class FileHashes {
 public:
  FileHashes() = default;
  explicit FileHashes(Json saved) : entries_(std::move(saved)) {}

  // "missing" for what is not a regular file.
  std::string of(const fs::path& path);
  // Each file's name and hash.
  std::string of_all(const Paths& files);
  // The same for the files that `list` finds. Many stages ask for one large tree, so the answer for a label
  // is kept until `forget_lists`.
  const std::string& of_list(const std::string& label, const std::function<Paths()>& list);
  void forget_lists() {
    lists_.clear();
    ++times_forgotten_;
  }
  // For others that keep what they have seen of the user's files.
  static uint64_t times_forgotten() { return times_forgotten_; }
  // The entries that this run used, to be saved for the next run.
  const Json& to_save() const { return used_; }
  // Merges in the entries of another process's `to_save`.
  void add(const Json& saved) {
    entries_.set_all(saved);
    used_.set_all(saved);
  }

 private:
  static inline uint64_t times_forgotten_ = 0;
  Json entries_;
  Json used_ = Json::object();
  std::map<std::string, std::string> lists_;
};

}  // namespace pgo
