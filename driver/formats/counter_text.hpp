// The text form of clang's counter profiles, as `llvm-profdata merge --text` writes it.
// Unlike the binary forms, it is the same in every release.
#pragma once

#include <map>
#include <set>

#include "driver/formats/profile_counts.hpp"
#include "driver/formats/profile_parts.hpp"

namespace pgo {

struct CounterProfile {
  ProfileCounts functions;          // each count is the sum of the function's counters
  ProfileCounts context_sensitive;  // the second set that a CS profile holds
};

// Throws corrupt-profile.
CounterProfile read_counter_text(const fs::path& file);
// The "src/a.c" of "src/a.c;f", which is how a profile names a static function. Empty for any other name.
std::string_view file_of_function(std::string_view profile_name);

// The source files in the names of static functions and vtables, including mere targets of indirect calls.
std::set<std::string> files_in_counter_text(const fs::path& file);

// By `bare_symbol`, so static functions of one name make up one part.
ProfileParts parts_of_counter_text(const fs::path& file);

// In place. Returns the functions that were dropped.
Strings drop_from_counter_text(const fs::path& file, const FunctionNames& functions);

// In place. A function whose file gets several names is listed once for each.
void rename_files_in_counter_text(const fs::path& file, const std::map<std::string, Strings, std::less<>>& names);

}  // namespace pgo
