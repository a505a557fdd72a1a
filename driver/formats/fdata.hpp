// BOLT's text profiles. The driver merges them itself: merge-fdata has no weights, cannot take files as they come,
// and in LLVM 19 rejects profiles without branches.
#pragma once

#include <array>
#include <unordered_map>

#include "driver/formats/profile_counts.hpp"

namespace pgo {

bool looks_like_fdata(std::string_view first_line);

// Branches (or samples) by the function they leave from. Streams the file, and throws corrupt-profile.
ProfileCounts read_fdata_counts(const fs::path& file);

// Lets a map with string keys be searched without a copy.
struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};
template <typename Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

// The sum of many profiles of one binary. Its size depends on the code that ran, not on the number of files.
class FdataSum {
 public:
  // Returns the file's own total count. Throws corrupt-profile or wrong-profile-kind.
  uint64_t add(const fs::path& file, uint64_t weight = 1);
  // In fdata, a "1" in front of a name marks it as a symbol.
  bool mentions(const std::string& symbol) const { return symbols_.contains("1 " + symbol); }
  bool empty() const { return records_.empty(); }
  // Sorted, so that equal counts give equal files.
  void write(const fs::path& file) const;

 private:
  // Two places, each a symbol's number and an offset.
  using Key = std::array<uint64_t, 4>;
  struct KeyHash {
    size_t operator()(const Key& key) const;
  };
  struct Counts {
    uint64_t mispredicted = 0;
    uint64_t taken = 0;
  };

  uint64_t number_of(std::string_view symbol);

  std::optional<std::string> header_;
  TextMap<uint64_t> symbols_;
  std::unordered_map<Key, Counts, KeyHash> records_;
};

}  // namespace pgo
