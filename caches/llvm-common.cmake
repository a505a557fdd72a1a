# What every build of the clang bootstrap shares. The instrumented and the final build must agree on everything that
# changes the code, or the profile would not fit. By hand:
#   cmake -G Ninja -C caches/llvm-common.cmake -S llvm-project/llvm -B build
# The first value that a variable gets wins, so the other caches set theirs before they include this one.

set(CMAKE_BUILD_TYPE Release CACHE STRING "")
set(LLVM_ENABLE_PROJECTS "clang;lld" CACHE STRING "")
set(LLVM_TARGETS_TO_BUILD Native CACHE STRING "")
set(LLVM_ENABLE_ASSERTIONS OFF CACHE BOOL "")

# One static binary each, so that LTO and BOLT see all the hot code, and no call goes through the PLT.
set(LLVM_LINK_LLVM_DYLIB OFF CACHE BOOL "")
set(BUILD_SHARED_LIBS OFF CACHE BOOL "")

# With plug-ins, clang and lld export all their symbols, which LTO can then neither make local nor drop.
set(LLVM_ENABLE_PLUGINS OFF CACHE BOOL "")

# lld wants it only for Windows manifests, and would not start on a system whose libxml2 has another soname.
set(LLVM_ENABLE_LIBXML2 OFF CACHE STRING "")

# LLVM probes the linker while it configures, so it must be told which one it will get.
set(LLVM_USE_LINKER lld CACHE STRING "")

# With the revision in the binary, every commit would relink everything, and no two checkouts would give equal objects.
set(LLVM_APPEND_VC_REV OFF CACHE BOOL "")

# With ON, LLVM would do without them in silence, and the toolchain could not read compressed sections or profiles.
set(LLVM_ENABLE_ZLIB FORCE_ON CACHE STRING "")
set(LLVM_ENABLE_ZSTD FORCE_ON CACHE STRING "")

# With tests on, building the runtimes drags in opt, lli and more.
set(LLVM_INCLUDE_TESTS OFF CACHE BOOL "")
set(LLVM_INCLUDE_EXAMPLES OFF CACHE BOOL "")
set(LLVM_INCLUDE_BENCHMARKS OFF CACHE BOOL "")
set(LLVM_INCLUDE_DOCS OFF CACHE BOOL "")
set(LLVM_ENABLE_BINDINGS OFF CACHE BOOL "")

# For builds by hand: pgo-driver itself also keeps links within --memory. It goes by the machine's total memory, while
# LLVM_RAM_PER_LINK_JOB goes by what is free at the moment of configuring.
if(NOT DEFINED link_job_mib)
  set(link_job_mib 4096)
endif()
cmake_host_system_information(RESULT total_mib QUERY TOTAL_PHYSICAL_MEMORY)
math(EXPR link_jobs "${total_mib} / ${link_job_mib}")
if(link_jobs LESS 1)
  set(link_jobs 1)
endif()
if(DEFINED most_link_jobs AND link_jobs GREATER most_link_jobs)
  set(link_jobs ${most_link_jobs})
endif()
set(LLVM_PARALLEL_LINK_JOBS ${link_jobs} CACHE STRING "")
