// How a staged tree differs from the install of a plain build, apart from its code.
#pragma once

#include "stages/install/staging.hpp"

namespace pgo {

struct Comparand {
  const Tree& build;
  const StagedTree& staged;
};

// install-differs. What the tree has lost gets the severity `of_a_loss`, and what it has gained is a warning.
Findings compare_with_reference(const Comparand& ours, const Comparand& reference, const std::string& reference_stage,
                                Severity of_a_loss);

// The programs and libraries that have symbols, while the reference's are stripped.
Paths files_to_strip(const StagedTree& staged, const StagedTree& reference);

}  // namespace pgo
