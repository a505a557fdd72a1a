// Taking a compiler's command line apart. Those of a Makefile come in any shape.
#pragma once

#include <functional>

#include "driver/util/text.hpp"

namespace pgo {

// With the words of each @FILE in its place. Module maps stay as they are.
Strings expand_response_files(const Strings& command);

// A file, or an option with its value: {"a.c"}, {"-O2"}, {"-I", "src"}, {"-Xclang", "-include", "-Xclang", "a.h"}.
using Argument = Strings;
std::vector<Argument> group_arguments(const Strings& words);
// The values of an option, whether they are written as -Ix or as -I x.
Strings values_of(const Strings& words, std::string_view option);
// The words without the arguments that `is_dropped` picks.
Strings without_arguments(const Strings& words, const std::function<bool(const Argument&)>& is_dropped);

// Whether it names the output, or has the compiler write a list of dependencies, or says how.
bool is_about_outputs(const Argument& argument);
bool loads_precompiled_header(const Argument& argument);

struct CompilerCall {
  // `other` covers preprocessing, assembly and questions such as --version.
  enum class Action : uint8_t { compile, precompile, link, other };

  // Without the compiler's own name.
  explicit CompilerCall(const Strings& arguments);

  // With the output and the source last.
  Strings compile_arguments(const std::string& source, const std::string& object, const Strings& more) const;
  // Where a source goes. A link that has sources compiles them first.
  std::string object_of(const std::string& source) const;
  // Where the compile of that object writes its dependencies; empty if it does not.
  std::string depfile_of(const std::string& object) const;
  // With objects in place of the sources.
  Strings link_arguments() const;
  // The files that a link takes, and those that its -l options could mean. Not all of them exist.
  Strings possible_link_inputs() const;

  Action action = Action::other;
  Strings words;
  std::string output;
  Strings sources;  // C and C++
  Strings other_inputs;
  // The options that affect a compile: no input, no output, and nothing for the linker.
  Strings options;
};

// What the last -O optimizes for: "speed", "size" or "none".
std::string optimization_goal(const Strings& arguments);

// The prerequisites in a depfile.
Strings parse_depfile(std::string_view text);

}  // namespace pgo
