// What a command of a Makefile asks the compiler to do. Unlike CMake's, such commands come in any shape.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

struct CompilerCall {
  // `other` covers preprocessing, assembly and questions such as --version.
  enum class Action : uint8_t { compile, precompile, link, other };

  explicit CompilerCall(const Strings& arguments);

  // With the output and the source last.
  Strings compile_arguments(const std::string& source, const std::string& object, const Strings& more) const;
  // Where a source goes. A link that has sources compiles them first.
  std::string object_of(const std::string& source) const;
  // With objects in place of the sources.
  Strings link_arguments() const;

  Action action = Action::other;
  Strings words;
  std::string output;
  Strings sources;  // C and C++
  // The options that affect a compile: no input, no output, and nothing for the linker.
  Strings options;
};

}  // namespace pgo
