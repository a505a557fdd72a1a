#!/bin/sh
# compile.sh TREE PLAIN_TREE ARGUMENTS...: runs the compiler that TREE has built. The C++ library's headers come from
# PLAIN_TREE, so that a build which is only trained needs no runtimes.
compiler=$1/pgo-build/gcc
for headers in "$2"/pgo-build/*/libstdc++-v3/include; do
  target=$(basename "${headers%/libstdc++-v3/include}")
  export CPLUS_INCLUDE_PATH="$headers/$target:$headers:$2/libstdc++-v3/libsupc++:$2/libstdc++-v3/include/backward"
done
shift 2
# Each tree has its own stddef.h, whose path must not make objects differ.
exec "$compiler/xgcc" -B"$compiler/" -ffile-prefix-map="$compiler"=/compiler "$@"
