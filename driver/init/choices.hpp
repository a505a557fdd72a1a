// What a first recipe optimizes, and what trains it.
#pragma once

#include "driver/build_system/survey.hpp"

namespace pgo {

struct FirstChoices {
  Strings targets;
  // For libraries: a program of the project that runs them, or sources from outside.
  std::string trainer_target = {};
  Paths trainer_sources = {};
  // A program's arguments, or whole shell text, as they were typed.
  std::string train = {};
  std::string test = {};
  bool by_tests = false;
};

// What is installed comes before what is not, and programs before libraries. Throws missing-input.
Strings likely_targets(const Survey& survey);

// Settles `by_tests`, and the trainer where there is none yet. Throws missing-input if nothing can run the targets.
void choose_training(const Survey& survey, FirstChoices& choices);

// Whether BOLT has anything to work on.
bool can_rewrite(const Survey& survey, const FirstChoices& choices);

}  // namespace pgo
