# CPack runs this after the project's install rules and before it packs. Those rules copy the files of the build tree,
# so the finished ones are put in their places here.
#
#   CPACK_PGO_DRIVER_ROOT, CPACK_PGO_DRIVER_FILES  a directory, and the finished files below it
#   CPACK_PGO_DRIVER_STRIP                         a strip that does not break BOLT's output

file(GLOB_RECURSE _pgo_driver_packed "${CPACK_TEMPORARY_DIRECTORY}/*")
set(_pgo_driver_found FALSE)
foreach(_pgo_driver_name IN LISTS CPACK_PGO_DRIVER_FILES)
  # A debug file that the driver made has no counterpart, and goes beside its program.
  string(REGEX MATCH "[.]debug$" _pgo_driver_ending "${_pgo_driver_name}")
  foreach(_pgo_driver_file IN LISTS _pgo_driver_packed)
    string(FIND "${_pgo_driver_file}${_pgo_driver_ending}\n" "/${_pgo_driver_name}\n" _pgo_driver_beside)
    string(FIND "${_pgo_driver_file}\n" "/${_pgo_driver_name}\n" _pgo_driver_same)
    if(IS_SYMLINK "${_pgo_driver_file}" OR (_pgo_driver_beside EQUAL -1 AND _pgo_driver_same EQUAL -1))
      continue()
    elseif(_pgo_driver_same EQUAL -1)
      string(APPEND _pgo_driver_file "${_pgo_driver_ending}")
    endif()
    set(_pgo_driver_found TRUE)
    file(REMOVE "${_pgo_driver_file}")
    file(COPY_FILE "${CPACK_PGO_DRIVER_ROOT}/${_pgo_driver_name}" "${_pgo_driver_file}")
    if(CPACK_STRIP_FILES AND NOT _pgo_driver_name MATCHES "[.](a|o|debug)$")
      execute_process(COMMAND "${CPACK_PGO_DRIVER_STRIP}" --keep-section=.note.bolt_info "${_pgo_driver_file}"
                      COMMAND_ERROR_IS_FATAL ANY)
    endif()
  endforeach()
endforeach()
if(CPACK_PGO_DRIVER_FILES AND NOT _pgo_driver_found)
  message(FATAL_ERROR "The package holds none of the optimized files: ${CPACK_PGO_DRIVER_FILES}")
endif()
