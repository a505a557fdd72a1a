# Stage 1 of the clang bootstrap: the tools that build, profile and rewrite the later stages. By hand:
#   cmake -G Ninja -C caches/llvm-stage1.cmake -S llvm-project/llvm -B stage1

set(LLVM_ENABLE_PROJECTS "clang;lld;bolt" CACHE STRING "")
set(BOLT_ENABLE_RUNTIME ON CACHE BOOL "")

# Of compiler-rt, only the profile runtime is wanted. COMPILER_RT_BUILD_BUILTINS must stay unset: LLVM passes its own
# value to each of its two sub-builds.
set(LLVM_ENABLE_RUNTIMES compiler-rt CACHE STRING "")
set(COMPILER_RT_DEFAULT_TARGET_ONLY ON CACHE BOOL "")
set(COMPILER_RT_BUILD_PROFILE ON CACHE BOOL "")
# CTX_PROFILE is in the list because it needs the sanitizers' code.
foreach(part SANITIZERS XRAY LIBFUZZER MEMPROF ORC GWP_ASAN CTX_PROFILE)
  set(COMPILER_RT_BUILD_${part} OFF CACHE BOOL "")
endforeach()

include("${CMAKE_CURRENT_LIST_DIR}/llvm-common.cmake")
