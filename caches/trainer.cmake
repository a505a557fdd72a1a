# Adds a program from outside to the project, and lets it link the project's libraries. inject.cmake includes this.
#
#   PGO_DRIVER_TRAINER_SOURCE, PGO_DRIVER_TRAINER_BUILD   its CMake project, and where that is built
#   PGO_DRIVER_TRAINED                                    the recipe's targets

# The trainer may ask for the project's package. It must get the targets of this build, and not an installed copy.
function(_pgo_driver_add_trainer)
  set(stubs "${CMAKE_BINARY_DIR}/CMakeFiles/pgo-driver-packages")
  list(PREPEND CMAKE_MODULE_PATH "${stubs}")
  foreach(name IN LISTS PROJECT_NAME PGO_DRIVER_TRAINED)
    string(TOLOWER "${name}" lower)
    string(TOUPPER "${name}" upper)
    foreach(package "${name}" "${lower}" "${upper}")
      file(WRITE "${stubs}/Find${package}.cmake" "set(${package}_FOUND TRUE)\n")
      file(WRITE "${stubs}/${package}Config.cmake" "")
      file(WRITE "${stubs}/${package}ConfigVersion.cmake" "set(PACKAGE_VERSION_COMPATIBLE TRUE)\nset(PACKAGE_VERSION_EXACT TRUE)\n")
      set(${package}_DIR "${stubs}")
    endforeach()
  endforeach()
  # EXCLUDE_FROM_ALL also keeps its install rules out.
  add_subdirectory("${PGO_DRIVER_TRAINER_SOURCE}" "${PGO_DRIVER_TRAINER_BUILD}" EXCLUDE_FROM_ALL)
  set_property(GLOBAL PROPERTY PGO_DRIVER_TRAINER_SOURCE "${PGO_DRIVER_TRAINER_SOURCE}")
endfunction()

# Once the project has been read, and its libraries exist.
function(_pgo_driver_link_trainer directory)
  set(libraries "")
  foreach(name IN LISTS PGO_DRIVER_TRAINED)
    if(TARGET ${name})
      get_target_property(type ${name} TYPE)
      if(type MATCHES "^(STATIC|SHARED)_LIBRARY$")
        list(APPEND libraries ${name})
      endif()
    endif()
  endforeach()
  get_property(trainers DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(trainer IN LISTS trainers)
    get_property(links TARGET ${trainer} PROPERTY LINK_LIBRARIES)
    foreach(library IN LISTS libraries)
      # Names such as Foo::foo often exist only in the installed package.
      get_property(exported TARGET ${library} PROPERTY EXPORT_NAME)
      foreach(link IN LISTS links)
        string(REGEX REPLACE ".*::" "" last "${link}")
        if(link MATCHES "::" AND NOT TARGET ${link} AND (last STREQUAL library OR last STREQUAL exported))
          list(TRANSFORM links REPLACE "^${link}$" ${library})
        endif()
      endforeach()
      if(trainer STREQUAL "pgo-trainer")
        list(APPEND links ${library})
      endif()
      # Older projects do not pass their include directories on.
      if(library IN_LIST links)
        set_property(TARGET ${trainer} APPEND PROPERTY INCLUDE_DIRECTORIES "$<TARGET_PROPERTY:${library},INCLUDE_DIRECTORIES>")
      endif()
    endforeach()
    set_property(TARGET ${trainer} PROPERTY LINK_LIBRARIES ${links})
  endforeach()
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _pgo_driver_link_trainer("${child}")
  endforeach()
endfunction()

_pgo_driver_add_trainer()
