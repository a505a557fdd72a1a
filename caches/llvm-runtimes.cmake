# Included by the sub-builds of LLVM's runtimes: see llvm-final.cmake.
add_compile_options("-ffile-prefix-map=${LLVM_BINARY_DIR}=." "-ffile-prefix-map=${CMAKE_BINARY_DIR}=.")
