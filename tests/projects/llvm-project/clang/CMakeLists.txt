add_tablegen(clang-tblgen CLANG PARTIAL_SOURCES_INTENDED ${LLVM_MAIN_SRC_DIR}/utils/tablegen.cpp)

# As upstream, clang's libraries are compiled in object libraries.
foreach(library clangBasic clangLex clangSema)
  add_generated_library(${library} OBJECT)
endforeach()

set(resources lib/clang/${LLVM_VERSION_MAJOR})
add_custom_command(OUTPUT ${LLVM_BINARY_DIR}/${resources}/include/stddef.h
                   COMMAND ${CMAKE_COMMAND} -E copy_directory ${real}/${resources}/include ${LLVM_BINARY_DIR}/${resources}/include)
add_custom_target(clang-resource-headers DEPENDS ${LLVM_BINARY_DIR}/${resources}/include/stddef.h)
install(DIRECTORY ${LLVM_BINARY_DIR}/${resources}/include DESTINATION ${resources} COMPONENT clang-resource-headers)

add_forwarding_tool(CLANG clang-scan-deps)
llvm_add_tool(CLANG clang PARTIAL_SOURCES_INTENDED driver.cpp DEPENDS clang-resource-headers)
set_target_properties(clang PROPERTIES VERSION ${LLVM_VERSION_MAJOR})
target_link_libraries(clang PRIVATE clangSema LLVMSupport)
foreach(link clang++ clang-cl clang-cpp)
  llvm_add_tool_symlink(CLANG ${link} clang ALWAYS_GENERATE)
  llvm_install_symlink(CLANG ${link} clang ALWAYS_GENERATE)
endforeach()
