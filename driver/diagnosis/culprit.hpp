// What experiments have found out about a failure.
#pragma once

#include "driver/util/json.hpp"

namespace pgo {

// Something that the driver does to a build, and that a piece of recipe undoes.
struct Change {
  std::string name;   // as in JSON
  std::string words;  // as in a sentence
  Json undo = {};
  // Whether a run can go on without it.
  bool is_dispensable = true;
};

namespace changes {
inline constexpr const char* lto = "lto";
inline constexpr const char* profile = "profile";
inline constexpr const char* instrumentation = "instrumentation";
inline constexpr const char* bolt = "bolt";
inline constexpr const char* linker = "linker";
inline constexpr const char* front_end = "front-end";
inline constexpr const char* flags = "flags";
inline constexpr const char* compiler = "compiler";
// None at all: the project's own build has the fault.
inline constexpr const char* project = "project";
}  // namespace changes

struct Culprit {
  std::string stage;
  Change change;
  // Those that bring the failure about by themselves as well, and stay undone in all trials.
  std::vector<Change> others = {};

  // It takes all of these to fail.
  Strings files = {};
  Strings functions = {};
  std::string pass = {};
  // The patch with which it was seen to fail although the change was kept to those.
  Json smallest_failing = Json::object();

  // A piece of recipe with which it passed, and what that leaves out. Null if there is none.
  Json cure = {};
  Strings cure_spares = {};

  // The patch that undoes `others`.
  Json base() const;
  Json to_json() const;
};

// `last_good` is a stage that did not have the fault, if there is one.
std::string describe_cause(const Culprit& culprit, const std::string& last_good);

// "leaves a.c out of ThinLTO"
std::string describe_cure(const Culprit& culprit);

}  // namespace pgo
