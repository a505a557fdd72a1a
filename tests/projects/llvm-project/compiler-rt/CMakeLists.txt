# Upstream, each of these is a sub-build whose target is always out of date.
set(directory lib/clang/${LLVM_VERSION_MAJOR}/lib/linux)
function(add_runtime target library)
  set(name ${directory}/libclang_rt.${library}-${CMAKE_SYSTEM_PROCESSOR}.a)
  add_custom_target(${target} DEPENDS clang
                    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${real}/${name} ${LLVM_BINARY_DIR}/${name})
  install(FILES ${LLVM_BINARY_DIR}/${name} DESTINATION ${directory} COMPONENT ${target})
endfunction()
add_runtime(builtins builtins)
add_runtime(runtimes profile)
add_dependencies(runtimes builtins)
