# Passes the driver's compiler and flags on to an ExternalProject that uses CMake.
#
# While the driver builds, the variable CMAKE_TOOLCHAIN_FILE names a file that sets these and then includes this one.
# A sub-build that names a toolchain file of its own never reads it.
#
#   PGO_DRIVER_CC, PGO_DRIVER_CXX, PGO_DRIVER_AR, PGO_DRIVER_RANLIB  the toolchain's programs
#   PGO_DRIVER_INJECTION  a script that sets the variables of inject.cmake

get_property(_pgo_driver_in_check GLOBAL PROPERTY IN_TRY_COMPILE)
if(_pgo_driver_in_check OR CMAKE_CROSSCOMPILING OR CMAKE_C_COMPILER_TARGET OR CMAKE_CXX_COMPILER_TARGET)
  return()
endif()

# A sub-build with another compiler, such as one that the project has just built, is left alone.
get_filename_component(_pgo_driver_cc "${PGO_DRIVER_CC}" REALPATH)
get_filename_component(_pgo_driver_cxx "${PGO_DRIVER_CXX}" REALPATH)
foreach(_pgo_driver_named IN LISTS CMAKE_C_COMPILER CMAKE_CXX_COMPILER)
  get_filename_component(_pgo_driver_named "${_pgo_driver_named}" REALPATH)
  if(NOT _pgo_driver_named STREQUAL _pgo_driver_cc AND NOT _pgo_driver_named STREQUAL _pgo_driver_cxx)
    return()
  endif()
endforeach()

set(CMAKE_C_COMPILER "${PGO_DRIVER_CC}" CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER "${PGO_DRIVER_CXX}" CACHE FILEPATH "")
if(EXISTS "${PGO_DRIVER_AR}")
  set(CMAKE_AR "${PGO_DRIVER_AR}" CACHE FILEPATH "")
  set(CMAKE_RANLIB "${PGO_DRIVER_RANLIB}" CACHE FILEPATH "")
endif()
set(PGO_DRIVER_SUB_BUILD ON)
include("${PGO_DRIVER_INJECTION}")
