// The model's plain structs as JSON, with a key for each member. json_mapping.cpp lists the types.
#pragma once

#include "driver/util/json.hpp"

namespace pgo {

template <typename Struct>
Json as_json(const Struct& value);

// Throws JsonError for a member of the wrong type, or a figure that is missing.
template <typename Struct>
Struct read_as(const Json& json);

}  // namespace pgo
