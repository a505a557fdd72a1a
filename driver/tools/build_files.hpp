// Telling a project's build system by its files.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

// In the order in which they are preferred.
enum class SystemKind : uint8_t { cmake, meson, autotools, make, script };

const Strings& system_names();
const std::string& to_string(SystemKind system);
std::optional<SystemKind> system_named(std::string_view name);

// The build file that messages name for this system.
const char* main_build_file(SystemKind system);
bool has_build_files(const fs::path& directory, SystemKind system);
std::optional<SystemKind> detect_system(const fs::path& directory);

// The directory itself if it has build files, or else the one below it that has the project's. Throws missing-input.
fs::path find_build_files(const fs::path& directory, std::optional<SystemKind> wanted);
// Whether the path suggests a test, an example, a benchmark or another project's code.
bool looks_like_a_helper(const fs::path& relative_path);

}  // namespace pgo
