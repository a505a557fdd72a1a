#!/bin/sh
# smoke-test.sh BIN: uses the toolchain in BIN as people do, for C, C++, assembly, LTO and profiling.
set -eux
bin=$1
cd "$PGO_SCRATCH"

cat > main.cpp << 'END'
#include <iostream>
#include <stdexcept>
extern "C" int twice(int);
extern "C" const int seed;
int main() {
  try {
    throw std::runtime_error("answer");
  } catch (const std::exception& error) {
    std::cout << error.what() << ' ' << twice(seed) << '\n';
  }
}
END
cat > twice.c << 'END'
#include <stddef.h>
int twice(int n) { return n * (int)sizeof(char[2]); }
END
cat > seed.S << 'END'
#define SEED 21
  .section .rodata
  .globl seed
  .p2align 2
seed:
  .long SEED
  .section .note.GNU-stack, "", %progbits
END

for flags in "-O0 -g" "-O2 -fuse-ld=lld -flto=thin" "-O2 -fuse-ld=lld -fprofile-generate"; do
  # shellcheck disable=SC2086 # the flags are meant to split
  "$bin/clang" $flags -Qunused-arguments -c twice.c seed.S && "$bin/clang++" $flags main.cpp twice.o seed.o -o hello
  [ "$(./hello)" = "answer 42" ]
  rm hello
done
