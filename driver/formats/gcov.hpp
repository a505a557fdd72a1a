// GCC's profiles, as release 12 and later write them.
//
// Each object file has a .gcda with its counters, and a .gcno with the names of its functions. The driver keeps all of
// a program's in one text file.
#pragma once

#include "driver/formats/profile_counts.hpp"

namespace pgo {

inline constexpr std::string_view gcov_text_mark = ":gcc-profile ";
inline constexpr const char* gcov_text_ending = ".gccprofile";

struct GcovFunction {
  uint32_t ident = 0;
  uint32_t line_checksum = 0;
  uint32_t flow_checksum = 0;
  // Without a .gcno file, the name is made up and starts with "#".
  std::string name = {};
  // Keyed by GCC's tag for the kind of counter.
  std::map<uint32_t, std::vector<uint64_t>> counters = {};
  // The numbers by which a count of indirect calls may name it, if it is static. See gcc_profile.hpp.
  std::vector<uint32_t> call_ids = {};
  // Only from a .gcno file.
  std::string file = {};
  uint32_t line = 0;

  // The sum of its branches' counts.
  uint64_t count() const;
};
using GcovFunctions = std::vector<GcovFunction>;

// Returns the functions without counters. The readers here throw corrupt-profile or profile-version-mismatch.
GcovFunctions read_gcno(const fs::path& file);

// The object's name in a profile, which with `ending` is the path of its .gcda or .gcno file. GCC by itself would drop
// any ending, and so mix the counts of "a.o" with those of "a.os".
std::string gcov_name_of(const fs::path& object, std::string_view ending = {});

// Beside an object's .gcno file: the call ids of its functions, by their names.
using CallIds = std::map<std::string, std::vector<uint32_t>>;
void write_call_ids(const fs::path& gcno, const CallIds& ids);
CallIds read_call_ids(const fs::path& gcno);

// The targets in a function's counts of indirect calls.
std::vector<uint64_t*> call_targets_of(GcovFunction& function);

struct GcovProfile {
  uint32_t version = 0;  // GCC's own stamp
  // The whole program's largest count, even in a partial profile. GCC uses it to decide what is hot.
  uint64_t largest_count = 0;
  // By the object's path in the build, without its ending.
  std::map<std::string, GcovFunctions> objects = {};

  // Where it has the counts for a name from `gcov_name_of`. GCC's own files, and stored profiles, drop every ending.
  std::string entry_for(const std::string& name) const;
  // A missing `gcno` is fine. Returns the sum of the counts that it read.
  uint64_t add_gcda(const fs::path& gcda, const fs::path& gcno, const std::string& object);
  void add(const GcovProfile& more, uint64_t weight = 1);
  // Gives a number for each branch that was taken, which is the same in every profile of the build.
  void for_each_reached(const std::function<void(uint64_t)>& visit) const;
  ProfileCounts counts() const;
  int gcc_major() const;

  // The bytes of a .gcda file for these functions of the profile.
  std::string gcda_of(const GcovFunctions& functions) const;
  std::string to_text() const;
  static GcovProfile load(const fs::path& text_file);
};

}  // namespace pgo
