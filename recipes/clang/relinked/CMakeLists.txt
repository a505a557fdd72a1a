# A clang linked from the static libraries of an installed LLVM. Distributions link theirs to shared libraries and
# keep no relocations, so BOLT cannot work on it; on this one it can.
cmake_minimum_required(VERSION 3.21)
project(relinked-clang C CXX)

set(LLVM_HOME "" CACHE PATH "The installed LLVM, such as /usr/lib/llvm-19")
if(NOT EXISTS "${LLVM_HOME}/lib/libclangDriver.a" OR NOT EXISTS "${LLVM_HOME}/lib/libLLVMSupport.a")
  message(FATAL_ERROR "${LLVM_HOME} has no static libraries. On Debian and Ubuntu, for its release N: "
                      "apt install libclang-N-dev llvm-N-dev libpolly-N-dev zlib1g-dev libzstd-dev")
endif()
find_package(LLVM REQUIRED CONFIG PATHS "${LLVM_HOME}/lib/cmake/llvm" NO_DEFAULT_PATH)

if(LLVM_ENABLE_ZSTD AND NOT zstd_FOUND OR LLVM_ENABLE_ZLIB AND NOT ZLIB_FOUND)
  message(FATAL_ERROR "This LLVM needs zlib and zstd. On Debian and Ubuntu: apt install zlib1g-dev libzstd-dev")
endif()

add_executable(relinked-clang main.cpp compile.cpp)
set_target_properties(relinked-clang PROPERTIES OUTPUT_NAME clang RUNTIME_OUTPUT_DIRECTORY bin)
target_compile_features(relinked-clang PRIVATE cxx_std_17)
target_include_directories(relinked-clang SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(relinked-clang PRIVATE ORIGINAL_CLANG="${LLVM_HOME}/bin/clang")

# By file: clang's imported targets would bring in the shared libLLVM, and leave the hot code outside the binary.
file(GLOB archives "${LLVM_HOME}/lib/libclang*.a" "${LLVM_HOME}/lib/libLLVM*.a" "${LLVM_HOME}/lib/libPolly*.a")
list(FILTER archives EXCLUDE REGEX "/libclang(d|Daemon|Tidy)[^/]*$")
get_target_property(system_libraries LLVMSupport INTERFACE_LINK_LIBRARIES)
target_link_libraries(relinked-clang PRIVATE -Wl,--start-group ${archives} -Wl,--end-group ${system_libraries})
target_link_options(relinked-clang PRIVATE -Wl,--gc-sections -Wl,--as-needed)
# These save most of the start-up: 300,000 relocations, and the loading of libstdc++ and of Z3, which only the analyzer
# uses.
target_link_options(relinked-clang PRIVATE -no-pie -static-libstdc++ -static-libgcc
                    -Wl,--wrap=_ZN4llvm14CreateZ3SolverEv)
# As an archive, so that BOLT lays it out with the rest. On Debian and Ubuntu it is in libgoogle-perftools-dev.
find_library(TCMALLOC libtcmalloc_minimal.a)
if(TCMALLOC)
  target_link_libraries(relinked-clang PRIVATE -Wl,--undefined=malloc ${TCMALLOC})
endif()
install(TARGETS relinked-clang DESTINATION bin)

# Clang looks for its headers and runtimes in ../lib/clang, and for its linker beside itself.
function(add_link name destination)
  cmake_path(GET name PARENT_PATH directory)
  file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/${directory}")
  file(CREATE_LINK "${destination}" "${CMAKE_BINARY_DIR}/${name}" SYMBOLIC)
  install(FILES "${CMAKE_BINARY_DIR}/${name}" DESTINATION "${directory}")
endfunction()

foreach(name clang++ clang-cpp)
  add_link(bin/${name} clang)
endforeach()
foreach(name lib/clang lib/LLVMgold.so lib/libbolt_rt_instr.a include/c++ bin/ld.lld bin/llvm-ar bin/llvm-ranlib
             bin/llvm-nm bin/llvm-objcopy bin/llvm-strip bin/llvm-profdata bin/llvm-profgen bin/llvm-bolt
             bin/clang-scan-deps bin/llvm-symbolizer bin/llvm-cov)
  if(EXISTS "${LLVM_HOME}/${name}")
    add_link(${name} "${LLVM_HOME}/${name}")
  endif()
endforeach()
