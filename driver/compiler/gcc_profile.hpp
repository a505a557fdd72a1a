// Giving each of GCC's compiles its part of a profile.
//
// GCC looks for a .gcda file beside the object, and knows functions by their numbers, which shift when the source is
// edited. So the driver splits the profile by file name, and the launcher writes each .gcda, matching functions by
// their names.
#pragma once

#include "driver/formats/gcov.hpp"

namespace pgo {

// Into a directory that then holds nothing else.
void split_gcc_profile(const GcovProfile& profile, const fs::path& directory);

class GccProfilePart {
 public:
  // `object` is a path in the build.
  GccProfilePart(const fs::path& split_directory, const fs::path& object);

  // Empty if the training never linked such a file.
  std::string gcda() const { return functions_.empty() ? "" : part_.gcda_of(functions_); }
  // Adopts the function numbers from a finished compile. Returns true if that compile got any function's counts wrong.
  bool renumber(const GcovFunctions& compiled);
  // After `renumber`: the functions that fit, in the form of formats/function_list.hpp.
  std::string function_list() const;

 private:
  const GcovFunction* counterpart_of(const GcovFunction& function, const GcovFunctions& compiled) const;

  GcovProfile part_;
  GcovFunctions functions_;
};

}  // namespace pgo
