cmake_minimum_required(VERSION 3.21)
project(Runtimes NONE)

string(REPLACE "," ";" libraries "${LIBRARIES}")
foreach(library IN LISTS libraries)
  set(name libclang_rt.${library}-${CMAKE_SYSTEM_PROCESSOR}.a)
  add_custom_target(${library} ALL COMMAND ${CMAKE_COMMAND} -E copy_if_different ${FROM}/${name} ${TO}/${name})
  install(FILES ${TO}/${name} DESTINATION ${DIRECTORY})
endforeach()
