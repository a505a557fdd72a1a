add_forwarding_tool(BOLT llvm-bolt)
if(BOLT_ENABLE_RUNTIME)
  add_custom_target(bolt_rt COMMAND ${CMAKE_COMMAND} -E copy_if_different ${real}/lib/libbolt_rt_instr.a ${LLVM_LIBRARY_DIR}/)
endif()
