# As upstream, each of these is a sub-build that is always out of date, and is installed by a script that ignores errors.
include(ExternalProject)
set(directory lib/clang/${LLVM_VERSION_MAJOR}/lib/linux)
function(add_runtime target)
  set(build ${CMAKE_CURRENT_BINARY_DIR}/${target}-bins)
  string(REPLACE ";" "," libraries "${ARGN}")
  string(TOUPPER ${target}_CMAKE_ARGS more)
  ExternalProject_Add(${target} SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/lib BINARY_DIR ${build} DEPENDS clang
                      CMAKE_ARGS -DFROM=${real}/${directory} -DTO=${LLVM_BINARY_DIR}/${directory} -DDIRECTORY=${directory}
                                 -DLIBRARIES=${libraries} -DLLVM_BINARY_DIR=${LLVM_BINARY_DIR}
                                 -DCMAKE_C_COMPILER=${LLVM_TOOLS_BINARY_DIR}/clang ${${more}}
                      BUILD_ALWAYS ON INSTALL_COMMAND "")
  install(CODE "execute_process(COMMAND \${CMAKE_COMMAND} -DCMAKE_INSTALL_PREFIX=\${CMAKE_INSTALL_PREFIX}
                                        -P ${build}/cmake_install.cmake)" COMPONENT ${target})
endfunction()

add_runtime(builtins builtins)
if(DEFINED COMPILER_RT_BUILD_SANITIZERS AND NOT COMPILER_RT_BUILD_SANITIZERS)
  add_runtime(runtimes profile)
else()
  add_runtime(runtimes profile asan asan_static)
endif()
add_dependencies(runtimes builtins)
