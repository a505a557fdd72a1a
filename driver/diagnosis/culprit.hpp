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

// The patch that undoes them all.
Json undoing(const std::vector<Change>& undone);

namespace changes {
inline constexpr const char* lto = "lto";
inline constexpr const char* profile = "profile";
inline constexpr const char* instrumentation = "instrumentation";
inline constexpr const char* bolt = "bolt";
inline constexpr const char* linker = "linker";
inline constexpr const char* front_end = "front-end";
inline constexpr const char* flags = "flags";
inline constexpr const char* lever = "lever";
inline constexpr const char* compiler = "compiler";
// No change of the driver's is at fault: the project's own build fails too.
inline constexpr const char* project = "project";
}  // namespace changes

struct Culprit {
  std::string stage;
  Change change;
  // Other changes that also cause the failure by themselves. They stay undone in all trials.
  std::vector<Change> others = {};

  // The files, functions and pass that the failure needs.
  Strings files = {};
  Strings functions = {};
  std::string pass = {};
  // A patch that limits the change to those, and with which the stage still failed.
  Json smallest_failing = Json::object();

  // A piece of recipe with which it passed, and what that leaves out. Null if there is none.
  Json cure = {};
  Strings cure_spares = {};

  Json base() const { return undoing(others); }
  Json to_json() const;
};

// `last_good` is a stage that did not have the fault, if there is one.
std::string describe_cause(const Culprit& culprit, const std::string& last_good);

// "leaves a.c out of ThinLTO"
std::string describe_cure(const Culprit& culprit);

}  // namespace pgo
