# The toolchain that is delivered. pgo-driver adds the profile and ThinLTO itself; by hand, LLVM's own switches do:
#   cmake -G Ninja -C caches/llvm-final.cmake -DLLVM_PROFDATA_FILE=clang.profdata -DLLVM_ENABLE_LTO=Thin \
#         -S llvm-project/llvm -B final

# All of compiler-rt, so that -fsanitize and -fprofile-generate link. The instrumented stage must not have this: the
# sub-build would run its slow compiler.
set(LLVM_ENABLE_RUNTIMES compiler-rt CACHE STRING "")
set(COMPILER_RT_DEFAULT_TARGET_ONLY ON CACHE BOOL "")

# The sanitizers have line tables, which would name this build's directory. The runtimes are sub-builds with flags of
# their own.
set(no_build_paths "-DCMAKE_PROJECT_INCLUDE=${CMAKE_CURRENT_LIST_DIR}/llvm-runtimes.cmake")
set(RUNTIMES_CMAKE_ARGS "${no_build_paths}" CACHE STRING "")
set(BUILTINS_CMAKE_ARGS "${no_build_paths}" CACHE STRING "")

# Programs and their headers, without LLVM's own libraries.
set(LLVM_INSTALL_TOOLCHAIN_ONLY ON CACHE BOOL "")
# LLVM's own list lacks llvm-readelf and llvm-addr2line.
set(LLVM_TOOLCHAIN_TOOLS llvm-addr2line llvm-ar llvm-cov llvm-cxxfilt llvm-dlltool llvm-dwp llvm-lib llvm-mca llvm-ml llvm-nm
    llvm-objcopy llvm-objdump llvm-pdbutil llvm-profdata llvm-ranlib llvm-rc llvm-readelf llvm-readobj llvm-size
    llvm-strings llvm-strip llvm-symbolizer CACHE STRING "")

# A ThinLTO link uses every core by itself, and far more memory.
set(link_job_mib 16384)
set(most_link_jobs 2)

include("${CMAKE_CURRENT_LIST_DIR}/llvm-common.cmake")
