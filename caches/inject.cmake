# Adds flags to every C and C++ target of a project, without a change to the project.
#
# CMAKE_<LANG>_FLAGS will not do: projects overwrite it, and profile flags in it make configure checks that use
# -Werror fail in silence. So this file, given as CMAKE_PROJECT_INCLUDE, waits until the project has been read, and
# then appends to each target. Configure checks never see the flags.
#
#   PGO_DRIVER_COMPILE_OPTIONS, PGO_DRIVER_LINK_OPTIONS      one option each, such as "SHELL:-a -b"
#   PGO_DRIVER_UNTRAINED_TARGETS, PGO_DRIVER_UNTRAINED_OPTIONS  targets that get these compile options instead
#   PGO_DRIVER_PROGRAMS, PGO_DRIVER_PROGRAM_LINK_OPTIONS      executables that get these link options as well
#   PGO_DRIVER_EXECUTABLE_OPTIONS                             for code that cannot end up in a shared library
#   PGO_DRIVER_EXECUTABLE_LINK_OPTIONS                        for every executable
#   PGO_DRIVER_RUN_PATHS                                      a script with what only a first configuring could show
#   PGO_DRIVER_DEBUG_OPTION                                   added only where the project has no -g of its own
#   PGO_DRIVER_PREFIX_OPTION                                  added only where the project maps no paths itself
#   PGO_DRIVER_COMPILER_LAUNCHER, PGO_DRIVER_LINKER_LAUNCHER  put in front of the project's own launchers
#   PGO_DRIVER_TRAINER                                        a script that adds a program from outside: see trainer.cmake
#   PGO_DRIVER_SUB_BUILD                                      true in an ExternalProject: see sub-build.cmake
#   PGO_DRIVER_USER_INCLUDE                                   the CMAKE_PROJECT_INCLUDE that this file displaced

foreach(_pgo_driver_file IN LISTS PGO_DRIVER_USER_INCLUDE)
  include("${_pgo_driver_file}")
endforeach()

if(COMMAND _pgo_driver_inject)
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

function(_pgo_driver_launch target step rule)
  if(NOT PGO_DRIVER_${step}_LAUNCHER)
    return()
  endif()
  # A launcher set in the old way would come first, and take the driver's for the compiler.
  get_target_property(old_style ${target} ${rule})
  if(NOT old_style)
    get_target_property(directory ${target} SOURCE_DIR)
    get_property(old_style DIRECTORY "${directory}" PROPERTY ${rule})
  endif()
  if(NOT old_style)
    get_property(old_style GLOBAL PROPERTY ${rule})
  endif()
  separate_arguments(old_style UNIX_COMMAND "${old_style}")
  set_property(TARGET ${target} PROPERTY ${rule} "")
  foreach(language C CXX)
    get_property(own TARGET ${target} PROPERTY ${language}_${step}_LAUNCHER)
    set_property(TARGET ${target} PROPERTY ${language}_${step}_LAUNCHER ${PGO_DRIVER_${step}_LAUNCHER} ${old_style} ${own})
  endforeach()
endfunction()

# Some projects put their binaries in the source tree, where each stage would overwrite those of the last.
function(_pgo_driver_keep_outputs_inside target)
  get_target_property(type ${target} TYPE)
  get_target_property(directory ${target} SOURCE_DIR)
  get_target_property(binary_directory ${target} BINARY_DIR)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
  set(property LIBRARY_OUTPUT_DIRECTORY)
  set(old_variable LIBRARY_OUTPUT_PATH)
  if(type STREQUAL "EXECUTABLE")
    set(property RUNTIME_OUTPUT_DIRECTORY)
    set(old_variable EXECUTABLE_OUTPUT_PATH)
  elseif(type STREQUAL "STATIC_LIBRARY")
    set(property ARCHIVE_OUTPUT_DIRECTORY)
  endif()
  get_target_property(place ${target} ${property}_${config})
  if(NOT place)
    get_target_property(place ${target} ${property})
  endif()
  if(NOT place)
    get_directory_property(place DIRECTORY "${directory}" DEFINITION ${old_variable})
  endif()
  if(NOT place)
    return()
  endif()
  # A generator expression has no value yet, so only the source directory's name in its text can be replaced.
  if(place MATCHES "^\\$<")
    string(FIND "${place}" "${CMAKE_BINARY_DIR}" inside)
    if(inside EQUAL -1)
      string(REPLACE "${CMAKE_SOURCE_DIR}" "${CMAKE_BINARY_DIR}" place "${place}")
      set_target_properties(${target} PROPERTIES ${property} "${place}" ${property}_${config} "${place}")
    endif()
    return()
  endif()
  cmake_path(ABSOLUTE_PATH place BASE_DIRECTORY "${binary_directory}" NORMALIZE)
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${place}" NORMALIZE inside)
  if(NOT inside)
    set_property(GLOBAL APPEND_STRING PROPERTY PGO_DRIVER_MOVED "${place}\t$<TARGET_FILE:${target}>\n")
    file(RELATIVE_PATH relative "${CMAKE_SOURCE_DIR}" "${place}")
    string(REPLACE "../" "" relative "${relative}/")
    set_target_properties(${target} PROPERTIES ${property} "${CMAKE_BINARY_DIR}/${relative}"
                                               ${property}_${config} "${CMAKE_BINARY_DIR}/${relative}")
  endif()
endfunction()

# The last -g or prefix map wins, so these two would undo what the project asked for.
function(_pgo_driver_add_yielding_options target)
  get_target_property(directory ${target} SOURCE_DIR)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
  get_property(own TARGET ${target} PROPERTY COMPILE_OPTIONS)
  foreach(language C CXX)
    get_directory_property(general DIRECTORY "${directory}" DEFINITION CMAKE_${language}_FLAGS)
    get_directory_property(by_type DIRECTORY "${directory}" DEFINITION CMAKE_${language}_FLAGS_${config})
    string(REPLACE ";" " " flags " ${general} ${by_type} ${own} ")
    set(options "")
    if(NOT flags MATCHES " -g(gdb|lldb|dwarf-?)?[1-5]? " OR flags MATCHES " -g0 ")
      list(APPEND options ${PGO_DRIVER_DEBUG_OPTION})
    endif()
    if(NOT flags MATCHES "-prefix-map=|-compilation-dir")
      list(APPEND options ${PGO_DRIVER_PREFIX_OPTION})
    endif()
    foreach(option IN LISTS options)
      set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:${language}>:${option}>")
    endforeach()
  endforeach()
endfunction()

function(_pgo_driver_inject directory)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY)$")
      set_property(TARGET ${target} PROPERTY EXPORT_COMPILE_COMMANDS ON)
      _pgo_driver_add_yielding_options(${target})
      set(options "${PGO_DRIVER_COMPILE_OPTIONS}")
      if(target IN_LIST PGO_DRIVER_UNTRAINED_TARGETS)
        set(options "${PGO_DRIVER_UNTRAINED_OPTIONS}")
      endif()
      set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:C,CXX>:${options}>")
      get_target_property(is_pic ${target} POSITION_INDEPENDENT_CODE)
      if(PGO_DRIVER_EXECUTABLE_OPTIONS AND (type STREQUAL "EXECUTABLE" OR NOT is_pic))
        set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:C,CXX>:${PGO_DRIVER_EXECUTABLE_OPTIONS}>")
      endif()
      _pgo_driver_launch(${target} COMPILER RULE_LAUNCH_COMPILE)
      # A superbuild expects its parts' files where it told them to go.
      if(NOT PGO_DRIVER_SUB_BUILD)
        _pgo_driver_keep_outputs_inside(${target})
      endif()
    endif()
    if(type MATCHES "^(EXECUTABLE|(SHARED|MODULE)_LIBRARY)$")
      set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS "$<$<LINK_LANGUAGE:C,CXX>:${PGO_DRIVER_LINK_OPTIONS}>")
      if(PGO_DRIVER_EXECUTABLE_LINK_OPTIONS AND type STREQUAL "EXECUTABLE")
        set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS "$<$<LINK_LANGUAGE:C,CXX>:${PGO_DRIVER_EXECUTABLE_LINK_OPTIONS}>")
      endif()
      if(PGO_DRIVER_PROGRAM_LINK_OPTIONS AND target IN_LIST PGO_DRIVER_PROGRAMS)
        set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS "$<$<LINK_LANGUAGE:C,CXX>:${PGO_DRIVER_PROGRAM_LINK_OPTIONS}>")
      endif()
      # A copy of the build tree must load its own libraries, not the originals.
      set_property(TARGET ${target} PROPERTY BUILD_RPATH_USE_ORIGIN ON)
      _pgo_driver_launch(${target} LINKER RULE_LAUNCH_LINK)
      set_property(GLOBAL APPEND_STRING PROPERTY PGO_DRIVER_BINARIES "${target}\t${type}\t$<TARGET_FILE:${target}>\n")
    endif()
  endforeach()
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _pgo_driver_inject("${child}")
  endforeach()
endfunction()

# The target is installed into `home`, and needs a library from `directory`. A run path of the project's own will do.
function(_pgo_driver_need_run_path target home directory)
  if(NOT TARGET ${target})
    return()
  endif()
  get_property(own TARGET ${target} PROPERTY INSTALL_RPATH)
  string(REPLACE ":" ";" entries "${own}")
  foreach(entry IN LISTS entries)
    string(REGEX REPLACE "^\\$[{]?ORIGIN[}]?" "." entry "${entry}")
    get_filename_component(entry "${entry}" ABSOLUTE BASE_DIR "${home}")
    if(entry STREQUAL directory)
      return()
    endif()
  endforeach()
  file(RELATIVE_PATH relative "${home}" "${directory}")
  string(REGEX REPLACE "/$" "" entry "$ORIGIN/${relative}")
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH "${entry}" ${own})
endfunction()

# Another language's compiler would link the target, and knows none of the flags. CMake adds its libraries by itself.
function(_pgo_driver_link_as target language)
  if(TARGET ${target})
    set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE ${language})
  endif()
endfunction()

function(_pgo_driver_finish)
  get_property(trainer GLOBAL PROPERTY PGO_DRIVER_TRAINER_SOURCE)
  if(trainer)
    _pgo_driver_link_trainer("${trainer}")
  endif()
  _pgo_driver_inject("${CMAKE_SOURCE_DIR}")
  get_property(moved GLOBAL PROPERTY PGO_DRIVER_MOVED)
  file(GENERATE OUTPUT "${CMAKE_BINARY_DIR}/CMakeFiles/pgo-driver-moved.txt" CONTENT "${moved}")
  if(PGO_DRIVER_SUB_BUILD)
    get_property(binaries GLOBAL PROPERTY PGO_DRIVER_BINARIES)
    file(GENERATE OUTPUT "${CMAKE_BINARY_DIR}/pgo-driver-binaries.txt" CONTENT "${binaries}")
  elseif(PGO_DRIVER_RUN_PATHS)
    include("${PGO_DRIVER_RUN_PATHS}" OPTIONAL)
  endif()
endfunction()

if(PGO_DRIVER_TRAINER)
  include("${PGO_DRIVER_TRAINER}")
endif()

# Deferred twice, so as to come after the project's own deferred calls.
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL cmake_language DEFER CALL _pgo_driver_finish)

cmake_policy(POP)
