// Has the sampler's own processor work out an instruction, on copies of the thread's registers and memory.
// That covers floating point and every vector extension, with no single step of the thread and so no SIGTRAP.
#pragma once

#include "driver/sampler/x86_state.hpp"

namespace pgo::sampler::x86 {

// False if an input is unknown, or the instruction faults or does more than compute.
bool execute_natively(State& state, const Instruction& instruction);

}  // namespace pgo::sampler::x86
