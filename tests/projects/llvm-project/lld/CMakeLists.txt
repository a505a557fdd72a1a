llvm_add_tool(LLD lld lld.cpp)
target_link_libraries(lld PRIVATE LLVMSupport)
llvm_add_tool_symlink(LLD ld.lld lld ALWAYS_GENERATE)
llvm_install_symlink(LLD ld.lld lld ALWAYS_GENERATE)
