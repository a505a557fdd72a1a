#pragma once

#include <llvm/ADT/ArrayRef.h>

// One run of the compiler proper: `clang -cc1 ARGUMENTS`.
int compile(const char* program, llvm::ArrayRef<const char*> arguments);
