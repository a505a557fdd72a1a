#!/bin/sh
# smoke-test.sh BIN: uses the toolchain in BIN as people do, for C, C++, assembly, LTO, profiling, coverage,
# sanitizers, and C++20 under CMake.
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

cat > overflow.c << 'END'
#include <stdlib.h>
int main(int argc, char** argv) {
  char* volatile block = malloc(1);
  return argc > 1 ? block[argc] : 0;
}
END
"$bin/clang" -fprofile-instr-generate -fcoverage-mapping overflow.c -o covered
LLVM_PROFILE_FILE=covered.profraw ./covered
"$bin/llvm-profdata" merge covered.profraw -o covered.profdata
"$bin/llvm-cov" report covered -instr-profile=covered.profdata | grep overflow.c

# Some kernels randomize addresses more than the sanitizers can handle. Containers may forbid turning that off.
steady="setarch -R"
$steady true 2> /dev/null || steady=
"$bin/clang" -g -fsanitize=address,undefined overflow.c -o sanitized
ASAN_SYMBOLIZER_PATH=$bin/llvm-symbolizer $steady ./sanitized overflow 2>&1 | grep 'in main .*overflow.c:4'

# From 3.28 on, CMake runs clang-scan-deps on each C++20 file.
cat > CMakeLists.txt << 'END'
cmake_minimum_required(VERSION 3.21...3.31)
project(smoke CXX)
add_executable(concept concept.cpp)
target_compile_features(concept PRIVATE cxx_std_20)
END
echo 'int same(auto n) { return n; } int main() { return same(0); }' > concept.cpp
"$bin/clang-scan-deps" --version
cmake -G Ninja -S . -B build "-DCMAKE_CXX_COMPILER=$bin/clang++"
cmake --build build
build/concept
