// Makes a tree out of files that were built elsewhere.
//
// The files are copied, so that they cannot change under a later stage. Around them are links to their neighbours,
// since programs find their libraries and their data by their own place.
#pragma once

#include "driver/model/outputs.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// `files` is by target. The outputs have a tree. Throws missing-input or unsuitable-binary.
Outputs adopt(const std::map<std::string, fs::path>& files, const fs::path& source, const Workspace& workspace);

}  // namespace pgo
