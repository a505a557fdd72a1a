#!/bin/sh
# smoke-test.sh BIN: uses the installed GCC as people do, for C, C++20, exceptions, LTO, precompiled headers and profiling.
set -eux
bin=$1
cd "$PGO_SCRATCH"

cat > library.hpp << 'END'
#include <concepts>
#include <iostream>
#include <ranges>
#include <stdexcept>
END
cat > main.cpp << 'END'
#include "library.hpp"
extern "C" int twice(int);
int sum_below(std::integral auto end) {
  int sum = 0;
  for (int n : std::views::iota(0, end)) sum += n;
  return sum;
}
int main() {
  try {
    throw std::runtime_error("answer");
  } catch (const std::exception& error) {
    std::cout << error.what() << ' ' << twice(sum_below(7)) << '\n';
  }
}
END
cat > twice.c << 'END'
#include <stddef.h>
int twice(int n) { return n * (int)sizeof(char[2]); }
END

# The program is to run on the new runtimes, and not on the system's.
runtimes=$(dirname "$("$bin/g++" -print-file-name=libstdc++.so)")
try() {
  "$bin/gcc" "$@" -c twice.c
  "$bin/g++" -std=c++20 "$@" main.cpp twice.o -o hello
  [ "$(LD_LIBRARY_PATH=$runtimes ./hello)" = "answer 42" ]
  rm hello
}
try -O0 -g
try -O2 -flto
try -O2 -static-libstdc++ -static-libgcc -fprofile-generate

# A precompiled header holds addresses in the compiler, which BOLT has moved.
"$bin/g++" -std=c++20 -O2 -x c++-header library.hpp
try -O2 -Werror=invalid-pch
