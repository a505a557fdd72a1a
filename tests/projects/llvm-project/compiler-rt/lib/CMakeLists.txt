cmake_minimum_required(VERSION 3.21)
set(CMAKE_C_COMPILER_WORKS ON)
project(Runtimes C)

string(REPLACE "," ";" libraries "${LIBRARIES}")
foreach(library IN LISTS libraries)
  set(name libclang_rt.${library}-${CMAKE_SYSTEM_PROCESSOR}.a)
  add_custom_target(${library} ALL COMMAND ${CMAKE_COMMAND} -E copy_if_different ${FROM}/${name} ${TO}/${name})
  install(FILES ${TO}/${name} DESTINATION ${DIRECTORY})
endforeach()

# As upstream, the sanitizers have line tables, which name the directory that they were compiled in.
if(asan IN_LIST libraries)
  add_library(clang_rt.stats STATIC stats.c)
  target_compile_options(clang_rt.stats PRIVATE -gline-tables-only)
  install(TARGETS clang_rt.stats DESTINATION ${DIRECTORY})
endif()
