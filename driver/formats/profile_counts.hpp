// Any profile, boiled down to a count for each function: the form in which gates judge it.
#pragma once

#include <set>

#include "driver/util/json.hpp"

namespace pgo {

struct FunctionCount {
  std::string name;   // as the profile spells it
  uint64_t hash = 0;  // of its control flow, where the format has one
  uint64_t count = 0;
};

using ProfileCounts = std::vector<FunctionCount>;

// No real run reaches this: a larger count is damage.
inline constexpr uint64_t absurd_count = uint64_t{1} << 56U;

inline uint64_t saturating_sum(uint64_t a, uint64_t b) { return a + b < a ? UINT64_MAX : a + b; }
uint64_t total_count(const ProfileCounts& counts);
uint64_t executed_functions(const ProfileCounts& counts);
// One entry for each name.
ProfileCounts by_function(const ProfileCounts& counts);
// Executed functions only, hottest first.
ProfileCounts hottest(const ProfileCounts& counts, size_t limit);

// The executed functions, in a file of the driver's own that is kept beside a profile.
void save_counts(const fs::path& file, const ProfileCounts& counts);
ProfileCounts load_counts(const fs::path& file);

// Without what profiles add for a static function: "file.c;f", "file.c:f", "f/file.c/1", "f.llvm.123" all give "f".
std::string_view bare_symbol(std::string_view profile_name);
// The ".__uniq.123" that -funique-internal-linkage-names adds to a static function. Empty if there is none.
std::string_view unique_suffix(std::string_view profile_name);
std::string readable_name(std::string_view profile_name);
// A readable name that fits a message: if it is long, it loses its types and template arguments.
std::string brief_name(std::string_view readable);
// The word that the source code uses: "ns::Parser<int>::run(int)" gives "run".
std::string source_identifier(std::string_view profile_name);

// Names of functions as a person wrote them: mangled, or qualified, with or without parameters.
class FunctionNames {
 public:
  explicit FunctionNames(const Strings& names) : names_(names.begin(), names.end()) {}

  bool empty() const { return names_.empty(); }
  bool includes(std::string_view profile_name) const;
  // The names that mean none of these functions.
  Strings unknown_among(const Strings& profile_names) const;

 private:
  std::set<std::string> names_;
};

}  // namespace pgo
