// Giving each of GCC's compiles its part of a profile.
//
// GCC looks for a .gcda file beside the object, and knows functions by their numbers, which shift when the source is
// edited. So the driver splits the profile by file name, and the launcher writes each .gcda, matching functions by
// their names.
//
// The target of an indirect call has another number, its call id. For a static function that is a checksum of its line
// and of the paths of its files, so it changes with an edit or another directory. The launcher notes each function's
// id, and the driver puts the new ids into the profile.
#pragma once

#include <set>

#include "driver/formats/gcov.hpp"
#include "driver/formats/profile_parts.hpp"
#include "driver/project/project_model.hpp"

namespace pgo {

// Into a directory that then holds nothing else.
ProfileParts split_gcc_profile(const GcovProfile& profile, const fs::path& directory);
// The part that an object's compile reads.
std::string part_name(const fs::path& object);

// For the functions that `command` has compiled.
// An id also depends on the name of the file's first global, so each list ends with a checksum of that name. `trained`
// has the lists of the instrumented build, if this is a later one.
CallIds call_ids_of(const GcovFunctions& functions, const Strings& command, const fs::path& object,
                    const GcovFunctions& trained);

// A static function that some call has as its target, with all that goes into its call id.
struct CallTarget {
  uint32_t id_in_profile = 0;
  uint32_t line = 0;
  std::string file;
  // In the order of the checksum.
  Strings other_parts;
};
// For a finished compile with the profile. `trained` is its part of that, and `ids` are the targets of all calls.
std::vector<CallTarget> call_targets_in(const CompileCommand& command, const GcovFunctions& trained,
                                        const std::set<uint64_t>& ids);
std::set<uint64_t> ids_of_call_targets(GcovProfile profile);

// From the ids in a profile to those of a build. Its keys are numbers as text.
using CallIdMap = std::map<std::string, std::string>;
// Only the ids that differ, and that some call has as its target.
CallIdMap map_call_ids(const GcovProfile& profile, const CompileCommands& commands, const fs::path& build);
void replace_call_ids(GcovProfile& profile, const CallIdMap& ids);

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
  const GcovFunctions& functions() const { return functions_; }

 private:
  const GcovFunction* counterpart_of(const GcovFunction& function, const GcovFunctions& compiled) const;

  GcovProfile part_;
  GcovFunctions functions_;
};

}  // namespace pgo
