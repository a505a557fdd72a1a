// A compile in two halves, of which the first is done once for all builds of a run.
//
// The preprocessor runs every time. It costs a tenth of the front end, and settles what no list of files can: a new
// header that shadows another, __has_include, a macro that only one build defines. It also writes the depfile.
#pragma once

#include "driver/launcher/capture.hpp"
#include "driver/launcher/launcher.hpp"

namespace pgo {

struct SharedCompile {
  // How the object was made, for the note that is kept beside it.
  std::string how = {};
  // Nothing if the file must be compiled directly, which is also how errors get their usual wording.
  std::optional<Captured> result = {};
  // The front end's result as text, if that was wanted.
  Captured ir = {};
};

// With `shares_object`, the back end's result is the same in every build, and is shared too.
SharedCompile compile_in_halves(const LauncherOptions& options, const Strings& command, JobSlot& slot,
                                bool shares_object = false, bool wants_ir = false);

}  // namespace pgo
