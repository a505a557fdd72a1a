// Plain values as binary formats hold them.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace pgo {

// All zeros if the bytes end too soon.
template <typename Value = uint64_t>
Value value_at(std::string_view bytes, size_t offset = 0) {
  Value value{};
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

template <typename... Values>
std::string bytes_of(const Values&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

inline std::string_view up_to_null(std::string_view bytes) { return bytes.substr(0, bytes.find('\0')); }

}  // namespace pgo
