// The functions that the compiler met in one file, each with the hash of its control flow.
// The launcher keeps the list beside the object, so the lists describe a whole build however little of it was redone.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

fs::path function_list_of(const fs::path& object);

// Moves the lines that `-mllvm -pgo-trace-func-hash=` printed out of the compiler's messages, and returns their list.
std::string take_traced_functions(std::string& messages);
// The list for textual IR with front-end instrumentation.
std::string functions_in_instrumented_ir(std::string_view ir);
// The list for a sample profile: each line that has code, by its distance from the start of its function.
std::string lines_in_ir(std::string_view ir);
// The list for a file that is excluded from the profile. Its functions are neither fresh nor stale.
std::string excluded_functions_in_ir(std::string_view ir);
std::string excluded_function_entry(std::string_view profile_name);

// How a list spells a function of a profile.
std::string function_list_entry(std::string_view profile_name, uint64_t hash);

}  // namespace pgo
